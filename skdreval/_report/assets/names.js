// The names of classes on the map. Those that would overlap wait until a zoom makes room.

const NAME_HEIGHT = 16;
const LETTER_WIDTH = 7.5;
const MOST_LETTERS = 24;
const SMALL_CLASS_RADIUS = 12; // In pixels. A smaller class has its name above it, where that hides nothing.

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
  }

  place(view) {
    const width = this.element.clientWidth;
    const height = this.element.clientHeight;
    const scale = width / (view.x[1] - view.x[0]);
    const taken = [];
    for (const { x, y, radius, tag } of this.entries) {
      const lift = radius * scale < SMALL_CLASS_RADIUS ? 1.5 * radius * scale + 0.7 * NAME_HEIGHT : 0;
      const box = {
        left: (x - view.x[0]) * scale,
        top: (view.y[1] - y) * scale - lift,
        reach: (LETTER_WIDTH * tag.textContent.length) / 2 + 3,
      };
      const isInside = box.left > 0 && box.left < width && box.top > 0 && box.top < height;
      tag.hidden = !isInside || taken.some((other) => overlap(box, other));
      if (!tag.hidden) {
        taken.push(box);
        tag.style.left = `${Math.max(box.reach, Math.min(box.left, width - box.reach))}px`;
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

function median(values) {
  return Float64Array.from(values).sort()[values.length >> 1];
}

// Gives the member nearest the median, since the median of a bent class can lie in another.
function middleOf(layout, points) {
  const x = median(points.map((point) => layout.x[point]));
  const y = median(points.map((point) => layout.y[point]));
  const distances = points.map((point) => Math.hypot(layout.x[point] - x, layout.y[point] - y));
  const nearest = distances.reduce((best, distance, place) => (distance < distances[best] ? place : best), 0);
  return { x: layout.x[points[nearest]], y: layout.y[points[nearest]], radius: median(distances) };
}
