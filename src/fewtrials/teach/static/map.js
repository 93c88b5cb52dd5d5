// The map of what the agent would do where, and a dot for where it is.

import { $, arrowOf, colourOf, element, number } from "./dom.js";

const ROOM_FOR_ARROWS = 16; // pixels a cell
const MOST_IN_LEGEND = 8;
const FLAT = { name: "", first: 0, last: 0, cells: 1 };
let axes = null;

export function drawMap(map, names) {
  axes = [map.axes[0], map.axes[1] ?? FLAT];
  $("map-card").hidden = false;
  $("map").classList.toggle("strip", axes[1].cells === 1);
  $("map").ariaLabel = described(map.actions, names);
  label($("map-across"), axes[0]);
  label($("map-up"), axes[1]);
  paint(map, names);
  const entries = names.slice(0, MOST_IN_LEGEND).map((name, action) => entry(name, "", colourOf(action)));
  $("legend").replaceChildren(...entries, entry("undecided", "none"), entry("now", "now"));
}

export function markPlace(place) {
  if (!axes || !place) return;
  const [left, bottom] = axes.map((axis, which) => `${100 * along(axis, place[which] ?? 0)}%`);
  Object.assign($("map-here").style, { left, bottom });
}

// From 0 at the left or bottom edge to 1 at the other.
function along({ first, last, cells }, value) {
  const share = cells > 1 ? (value - Math.min(first, last)) / Math.abs(last - first) : 0;
  return (Math.min(1, Math.max(0, share)) * (cells - 1) + 0.5) / cells;
}

function paint({ actions, strengths }, names) {
  const canvas = $("map");
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  const [across, up] = axes;
  const [width, height] = [canvas.width / across.cells, canvas.height / up.cells];
  const side = Math.min(width, height);
  const ink = getComputedStyle(canvas).color;
  Object.assign(pen, { font: `${0.6 * side}px system-ui`, textAlign: "center", textBaseline: "middle" });
  actions.forEach((action, cell) => {
    if (action < 0) return;
    const [column, row] = [cell % across.cells, Math.floor(cell / across.cells)];
    const fromTop = up.first > up.last ? row : up.cells - 1 - row;
    const [x, y] = [Math.round(column * width), Math.round(fromTop * height)];
    Object.assign(pen, { fillStyle: colourOf(action), globalAlpha: 0.12 + 0.83 * strengths[cell] });
    pen.fillRect(x, y, Math.round((column + 1) * width) - x, Math.round((fromTop + 1) * height) - y);
    Object.assign(pen, { fillStyle: ink, globalAlpha: 1 });
    if (side >= ROOM_FOR_ARROWS * devicePixelRatio) pen.fillText(arrowOf(names[action]), x + width / 2, y + height / 2);
  });
}

function label(place, { name, first, last }) {
  const texts = name ? [number(first), name, number(last)] : [];
  place.replaceChildren(...texts.map((text) => element("span", {}, text)));
}

function entry(name, className, background = "") {
  const swatch = element("i", { className });
  swatch.style.background = background;
  return element("li", {}, swatch, name);
}

function described(actions, names) {
  const shares = [...new Set(actions)].map((action) => {
    const percent = Math.round((100 * actions.filter((other) => other === action).length) / actions.length);
    return `${names[action] ?? "undecided"} ${percent}%`;
  });
  return `Map of its choices: ${shares.join(", ")}`;
}
