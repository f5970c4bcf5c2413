// The map's controls, legend and tooltip, and its links with the tables and the tree.
// Text goes into the page as text nodes only.

const byId = (id) => document.getElementById(id);
const counted = (number) => `${number.toLocaleString("en")} row${number === 1 ? "" : "s"}`;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function unpack(holder) {
  const letters = atob(holder.textContent);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < letters.length; place++) {
    bytes[place] = letters.charCodeAt(place);
  }
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

document.head.append(element("script", await unpack(byId("packed-plotly"))));
const { positions, layouts, colorings, firstColoring, facts } = JSON.parse(await unpack(byId("packed-drawing")));
const columns = await Promise.all([...document.querySelectorAll(".packed-hover")].map(unpack));
const fields = columns.map((column) => JSON.parse(column));

const points = [...positions.keys()];
const levels = [...colorings.keys()].filter((place) => colorings[place].level);
const plot = new Plot(byId("plot"), points.length);
const names = new Names(byId("names"));
const state = {
  layout: 0,
  coloring: firstColoring,
  level: levels.includes(firstColoring) ? firstColoring : null,
  selected: null, // One class, as { coloring, code }.
  ringed: null,
  query: "",
};

// Drawing

function isBright(point) {
  const { selected, query } = state;
  if (selected && colorings[selected.coloring].codes[point] !== selected.code) {
    return false;
  }
  return !query || fields.some((field) => field.texts[point].toLowerCase().includes(query));
}

async function update(changes) {
  const before = state.coloring;
  Object.assign(state, changes);
  const layout = layouts[state.layout];
  const coloring = colorings[state.coloring];
  const bright = [];
  const faded = [];
  for (const point of points) {
    (isBright(point) ? bright : faded).push(point);
  }
  if (coloring.nNamed === 0) {
    bright.sort((first, second) => coloring.codes[first] - coloring.codes[second]);
  }
  byId("map").setAttribute("aria-busy", true);
  if (state.coloring !== before || !byId("legend").hasChildNodes()) {
    byId("legend").replaceChildren(...legendOf(coloring));
  }
  names.set(layout, coloring, bright);
  showState(bright.length);
  await plot.draw({ layout, coloring, bright, faded, ringed: state.ringed });
  names.place(plot.view);
  byId("map").setAttribute("aria-busy", false);
}

function showState(nBright) {
  byId("layout").value = state.layout;
  byId("level").value = state.level;
  byId("coloring").value = levels.includes(state.coloring) ? levels[0] : state.coloring;
  byId("layout-note").textContent = layouts[state.layout].note;
  byId("status").textContent = statusText(nBright);
  byId("tooltip").hidden = true;
  for (const linked of document.querySelectorAll("[data-code], [data-layout]")) {
    linked.classList.toggle("selected", isShown(linked.dataset));
  }
}

function isShown({ layout, coloring, code }) {
  if (layout !== undefined) {
    return Number(layout) === state.layout;
  }
  return Number(coloring) === state.selected?.coloring && Number(code) === state.selected?.code;
}

function statusText(nBright) {
  const parts = [];
  if (state.selected) {
    const { name, names, sizes } = colorings[state.selected.coloring];
    parts.push(`${name}: ${names[state.selected.code]} (${counted(sizes[state.selected.code])})`);
  }
  if (state.query) {
    parts.push(`Found on the map: ${counted(nBright)}`);
  }
  return parts.join(". ");
}

function swatch(color) {
  const made = element("i");
  made.className = "swatch";
  made.style.background = color;
  return made;
}

function legendOf({ colors, names, sizes, ends }) {
  if (ends) {
    const ramp = swatch(`linear-gradient(to right, ${colors.slice(1).join()})`);
    ramp.classList.add("ramp");
    const missing = sizes[0] > 0 ? [element("span", swatch(colors[0]), "missing")] : [];
    return [element("span", ends[0], ramp, ends[1]), ...missing];
  }
  const present = [...(names ?? []).keys()].filter((code) => sizes[code] > 0);
  return present.map((code) => {
    const entry = element("button", swatch(colors[code]), names[code]);
    entry.title = `${names[code]}: ${counted(sizes[code])}`;
    Object.assign(entry.dataset, { coloring: state.coloring, code });
    return entry;
  });
}

function showTooltip(point) {
  const entries = [["Row", String(positions[point])]];
  if (state.level !== null) {
    const { name, names, codes } = colorings[state.level];
    entries.push([name, names[codes[point]]]);
  }
  entries.push(...[...facts, ...fields].map((field) => [field.name, field.texts[point]]));
  const tooltip = byId("tooltip");
  const stated = entries.filter(([, text]) => text !== "");
  tooltip.replaceChildren(...stated.flatMap(([name, text]) => [element("dt", name), element("dd", text)]));
  tooltip.hidden = false;

  const { x, y } = plot.view;
  const { clientWidth, clientHeight } = byId("plot");
  const left = (clientWidth * (layouts[state.layout].x[point] - x[0])) / (x[1] - x[0]);
  const top = (clientHeight * (y[1] - layouts[state.layout].y[point])) / (y[1] - y[0]);
  const gap = 14;
  const fitsBelow = top + gap + tooltip.offsetHeight < clientHeight;
  tooltip.style.left = `${Math.max(0, Math.min(left + gap, clientWidth - tooltip.offsetWidth))}px`;
  tooltip.style.top = `${fitsBelow ? top + gap : Math.max(0, top - gap - tooltip.offsetHeight)}px`;
}

// Controls

function offer(id, choices, onChoice) {
  byId(id).append(...choices.map(([value, text]) => new Option(text, value)));
  byId(id).parentElement.hidden = choices.length < 2;
  byId(id).addEventListener("change", () => onChoice(Number(byId(id).value)));
}

function setUpControls() {
  const kinds = [...colorings.keys()].filter((place) => !levels.slice(1).includes(place));
  offer("layout", layouts.map(({ name }, place) => [place, name]), (layout) => update({ layout }));
  offer("coloring", kinds.map((place) => [place, colorings[place].name]), (coloring) =>
    update({ coloring: levels.includes(coloring) ? state.level : coloring }),
  );
  offer("level", levels.map((place) => [place, colorings[place].level]), (level) =>
    update({ level, coloring: level, selected: null }),
  );

  let timer;
  byId("find").parentElement.hidden = fields.length === 0;
  byId("find").addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => update({ query: byId("find").value.trim().toLowerCase() }), 200);
  });
  byId("zoom-in").addEventListener("click", () => plot.zoom(0.5));
  byId("zoom-out").addEventListener("click", () => plot.zoom(2));
  byId("reset").addEventListener("click", async () => {
    byId("find").value = "";
    await update({ selected: null, ringed: null, query: "" });
    await plot.show(plot.whole);
  });
}

// Links

// A level becomes the colouring only if the map is coloured by a level, so a cluster can be seen in other colours.
function select(coloring, code) {
  const changes = { selected: isShown({ coloring, code }) ? null : { coloring, code }, ringed: null };
  if (levels.includes(coloring)) {
    changes.level = coloring;
    changes.coloring = levels.includes(state.coloring) ? coloring : state.coloring;
  }
  return update(changes);
}

async function ring(position) {
  const point = positions.indexOf(position);
  if (point >= 0 && layouts[state.layout].x[point] !== null) {
    await update({ ringed: point, selected: isBright(point) ? state.selected : null });
    await plot.reveal(point);
    showTooltip(point);
  }
}

function follow(target) {
  const link = target.closest("[data-row], [data-code], [data-layout]");
  if (link === null) {
    return;
  }
  byId("stage").scrollIntoView({ block: "nearest", behavior: "smooth" });
  const { row, layout, coloring, code } = link.dataset;
  if (row !== undefined) {
    ring(Number(row));
  } else if (layout !== undefined) {
    update({ layout: Number(layout) });
  } else {
    select(Number(coloring), Number(code));
  }
}

async function pick(point) {
  const coloring = colorings[state.coloring].names ? state.coloring : state.level;
  if (coloring !== null) {
    await select(coloring, colorings[coloring].codes[point]);
  }
  showTooltip(point);
  const row = document.querySelector("tr.selected[data-code]");
  row?.closest(".scroller").scrollTo({ top: row.offsetTop - 2 * row.offsetHeight, behavior: "smooth" });
}

function setUpLinks() {
  document.addEventListener("click", (event) => follow(event.target));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("tr")) {
      follow(event.target);
    }
  });
  plot.element.on("plotly_hover", (event) => showTooltip(event.points[0].customdata));
  plot.element.on("plotly_unhover", () => (byId("tooltip").hidden = true));
  plot.element.on("plotly_relayouting", () => (byId("tooltip").hidden = true));
  plot.onPick(pick);
  plot.onMove((view) => names.place(view));
  plot.guardWheel();
}

setUpControls();
await update({});
setUpLinks();
