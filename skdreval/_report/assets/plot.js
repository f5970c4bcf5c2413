// The points, drawn by plotly. It is given numbers and colours only, so it cannot take anyone's text for markup.

const MOST_POINTS_AS_SVG = 3000; // A browser allows few WebGL canvases at once, and small maps need none.
const MOST_POINTS_OVERSAMPLED = 30000; // plotly draws 4 pixels for each on the screen, which is smoother but slower.
const FADED_COLOR = "#dfe3e8";
const RING_COLOR = "#16202c";
const MARGIN = 0.06;

class Plot {
  constructor(element, nPoints) {
    this.element = element;
    this.type = nPoints > MOST_POINTS_AS_SVG ? "scattergl" : "scatter";
    this.options = {
      displayModeBar: false,
      scrollZoom: true,
      responsive: true,
      doubleClick: false,
      plotGlPixelRatio: nPoints > MOST_POINTS_OVERSAMPLED ? Math.max(1, Math.min(2, devicePixelRatio)) : 2,
    };
    this.density = 260 / Math.sqrt(nPoints);
  }

  // `bright` are the points in colour, in the order of drawing, and `ringed` is one point or null.
  draw({ layout, coloring, bright, faded, ringed }) {
    const size = Math.max(2.5, Math.min(8, (this.density * this.element.clientWidth) / 600));
    let brightSize = faded.length > 20 * bright.length ? Math.max(size, 6) : size;
    if (coloring.marksFaults) {
      brightSize = bright.map((point) => (coloring.codes[point] > 0 ? size + 3 : size));
    }
    const colors = bright.map((point) => coloring.colors[coloring.codes[point]]);
    const ring = { size: 18, color: "rgba(0,0,0,0)", line: { color: RING_COLOR, width: 2 } };
    const traces = [
      ...layout.lines.map(outline),
      this.trace(layout, faded, { size, color: FADED_COLOR }),
      { ...this.trace(layout, bright, { size: brightSize, color: colors, opacity: 0.85 }), name: "bright" },
      { ...this.trace(layout, ringed === null ? [] : [ringed], ring), hoverinfo: "skip" },
    ];
    if (layout !== this.layout) {
      this.layout = layout;
      this.whole = boxAround([layout, ...layout.lines]);
      this.axes = axesFor(this.whole);
    }
    return Plotly.react(this.element, traces, this.axes, this.options);
  }

  trace(layout, points, marker) {
    return {
      type: this.type,
      mode: "markers",
      hoverinfo: "none",
      x: points.map((point) => layout.x[point]),
      y: points.map((point) => layout.y[point]),
      customdata: points,
      marker: { line: { width: 0 }, ...marker }, // Points of several sizes would get a white rim.
    };
  }

  get view() {
    return { x: this.element.layout.xaxis.range, y: this.element.layout.yaxis.range };
  }

  show(view) {
    return Plotly.relayout(this.element, { "xaxis.range": [...view.x], "yaxis.range": [...view.y] });
  }

  zoom(factor) {
    return this.show({ x: scaled(this.view.x, factor), y: scaled(this.view.y, factor) });
  }

  // Moves the map only if the point is out of sight.
  reveal(point) {
    const { x, y } = this.view;
    const shiftX = this.layout.x[point] - (x[0] + x[1]) / 2;
    const shiftY = this.layout.y[point] - (y[0] + y[1]) / 2;
    if (Math.abs(shiftX) > (x[1] - x[0]) / 2 || Math.abs(shiftY) > (y[1] - y[0]) / 2) {
      return this.show({ x: x.map((end) => end + shiftX), y: y.map((end) => end + shiftY) });
    }
  }

  // Calls back with the view, also while it is being dragged.
  onMove(callback) {
    this.element.on("plotly_afterplot", () => callback(this.view));
    this.element.on("plotly_relayout", () => callback(this.view));
    this.element.on("plotly_relayouting", (changes) => {
      const range = (axis) => [0, 1].map((end) => changes[`${axis}axis.range[${end}]`] ?? this.view[axis][end]);
      callback({ x: range("x"), y: range("y") });
    });
  }

  // plotly loses its own click if the mouse moved just before it, so the point is noted when the button goes down.
  onPick(callback) {
    let hovered = null;
    let pressed = null;
    this.element.on("plotly_hover", (event) => (hovered = event.points[0].customdata));
    this.element.on("plotly_unhover", () => (hovered = null));
    this.element.on("plotly_click", (event) => (pressed = event.points[0].customdata));
    const press = (event) => (pressed = event.pointerType === "mouse" ? hovered : null);
    this.element.addEventListener("pointerdown", press, { capture: true });
    this.element.addEventListener(
      "click",
      () => {
        if (pressed !== null) {
          callback(pressed);
        }
        pressed = null;
      },
      { capture: true },
    );
  }

  // The wheel scrolls the page until the map is clicked, so that the map does not trap a reader.
  guardWheel() {
    let isActive = false;
    const stage = this.element.parentElement;
    stage.addEventListener("pointerdown", () => (isActive = true), { capture: true });
    // While a button is down, plotly covers the page, which counts as leaving.
    stage.addEventListener("mouseleave", (event) => (isActive &&= event.buttons > 0));
    const guard = (event) => isActive || event.ctrlKey || event.stopPropagation();
    stage.addEventListener("wheel", guard, { capture: true, passive: true });
  }
}

function outline({ x, y }) {
  return { type: "scatter", mode: "lines", hoverinfo: "skip", x, y, line: { color: FADED_COLOR, width: 1 } };
}

function scaled([low, high], factor) {
  const reach = ((high - low) * factor) / 2 || 1;
  return [(low + high) / 2 - reach, (low + high) / 2 + reach];
}

function boxAround(shapes) {
  function range(axis) {
    const values = shapes.flatMap((shape) => shape[axis]).filter((value) => value !== null);
    const low = values.reduce((first, second) => Math.min(first, second), Infinity);
    const high = values.reduce((first, second) => Math.max(first, second), -Infinity);
    return scaled([low, high], 1 + 2 * MARGIN);
  }
  return { x: range("x"), y: range("y") };
}

function axesFor(view) {
  return {
    xaxis: { visible: false, range: [...view.x] },
    yaxis: { visible: false, range: [...view.y], scaleanchor: "x" },
    margin: { l: 0, r: 0, t: 0, b: 0 },
    dragmode: "pan",
    hovermode: "closest",
    showlegend: false,
  };
}
