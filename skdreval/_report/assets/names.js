// The names of classes on the map. Those that would overlap wait until a zoom makes room.

const NAME_HEIGHT = 16;
const MOST_LETTERS = 24;
const SMALL_CLASS_RADIUS = 6; // In pixels. A smaller class has its name above it, where that hides nothing.

class Names {
  constructor(element) {
    this.element = element;
    this.entries = [];
  }

  set(layout, coloring, points) {
    const named = points.filter((point) => coloring.codes[point] < coloring.nNamed && layout.x[point] !== null);
    const members = coloring.colors.map(() => []);
    for (const point of named) {
      members[coloring.codes[point]].push(point);
    }
    const largestFirst = [...members.keys()].sort((first, second) => coloring.sizes[second] - coloring.sizes[first]);
    this.entries = largestFirst
      .filter((code) => members[code].length > 0)
      .map((code) => ({ ...middleOf(layout, members[code]), tag: nameTag(coloring.names[code]) }));
    this.element.replaceChildren(...this.entries.map((entry) => entry.tag));
    for (const entry of this.entries) {
      entry.reach = entry.tag.offsetWidth / 2 + 3;
    }
  }

  place(view) {
    const width = this.element.clientWidth;
    const height = this.element.clientHeight;
    const scale = width / (view.x[1] - view.x[0]);
    const taken = [];
    for (const { x, y, radius, reach, tag } of this.entries) {
      const isSmall = radius * scale < Math.max(SMALL_CLASS_RADIUS, reach / 2);
      const lift = isSmall ? Math.min(2 * radius * scale, NAME_HEIGHT / 2) + 0.7 * NAME_HEIGHT : 0;
      const left = (x - view.x[0]) * scale;
      const top = (view.y[1] - y) * scale - lift;
      const isInside = left > 0 && left < width && top > 0 && top < height;
      const box = { left: Math.max(reach, Math.min(left, width - reach)), top, reach };
      tag.hidden = !isInside || taken.some((other) => overlap(box, other));
      if (!tag.hidden) {
        taken.push(box);
        tag.style.left = `${box.left}px`;
        tag.style.top = `${box.top}px`;
      }
    }
  }
}

function overlap(first, second) {
  const across = Math.abs(first.left - second.left) < first.reach + second.reach;
  return across && Math.abs(first.top - second.top) < NAME_HEIGHT;
}

function nameTag(name) {
  const tag = document.createElement("span");
  const letters = [...name];
  tag.textContent = letters.length > MOST_LETTERS ? `${letters.slice(0, MOST_LETTERS - 1).join("")}…` : name;
  return tag;
}

function quantile(values, share) {
  return Float64Array.from(values).sort()[Math.floor(values.length * share)];
}

// Gives the member nearest the median, since the median of a bent class can lie in another. The radius holds a
// third of the members, so that a class in two pieces is measured by one of them.
function middleOf(layout, points) {
  const distancesFrom = (x, y) => points.map((point) => Math.hypot(layout.x[point] - x, layout.y[point] - y));
  const median = (axis) => quantile(points.map((point) => axis[point]), 0.5);
  const distances = distancesFrom(median(layout.x), median(layout.y));
  const nearest = distances.reduce((best, distance, place) => (distance < distances[best] ? place : best), 0);
  const x = layout.x[points[nearest]];
  const y = layout.y[points[nearest]];
  return { x, y, radius: quantile(distancesFrom(x, y), 1 / 3) };
}
