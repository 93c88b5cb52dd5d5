// The score of each episode.

import { $, number } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [52, 394, 8, 82];
const MOST_DOTS = 40;

export function drawCurve({ episodes, returns }) {
  if (!returns.length) {
    const note = "The first episode has not ended yet.";
    $("curve").ariaLabel = note;
    $("curve").replaceChildren(text(note, 200, 54, "middle"));
    return;
  }
  const [worst, best] = [Math.min(...returns), Math.max(...returns)];
  const x = scale(episodes[0], episodes.at(-1), LEFT + 6, RIGHT - 6);
  const y = scale(worst, best, BOTTOM, TOP);
  const points = returns.map((total, place) => [x(episodes[place]), y(total)]);
  const levels = [...new Set([worst, best])].flatMap((level) => [
    shape("line", { x1: LEFT, x2: RIGHT, y1: y(level), y2: y(level) }),
    text(number(level), LEFT - 8, y(level) + 4, "end"),
  ]);
  const ends = episodes.length > 1 ? [[episodes[0], LEFT, "start"], [episodes.at(-1), RIGHT, "end"]] : [[episodes[0], x(0), "middle"]];
  $("curve").ariaLabel = `Score of the last episode: ${number(returns.at(-1))}. Best: ${number(best)}.`;
  $("curve").replaceChildren(
    ...levels,
    ...ends.map(([episode, place, anchor]) => text(`episode ${number(episode)}`, place, BOTTOM + 19, anchor)),
    shape("polyline", { points: points.join(" ") }),
    ...points.slice(points.length > MOST_DOTS ? -1 : 0).map(([cx, cy]) => shape("circle", { cx, cy, r: 3.5 })),
  );
}

const scale = (low, high, from, to) => (value) => from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5);

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function text(words, x, y, anchor) {
  return Object.assign(shape("text", { x, y, "text-anchor": anchor }), { textContent: words });
}
