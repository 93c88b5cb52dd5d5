// The picture, its caption, and the sign that answers each press.

import { $, arrowOf, element, number, write } from "./dom.js";

const COARSE = 200; // pixels; a smaller picture is enlarged without blur

export function drawFrame(frame, lesson) {
  const { text, numbers, note, ground } = frame.picture;
  $("image").hidden = !frame.bitmap;
  $("text").hidden = !text;
  $("numbers").hidden = !numbers;
  if (frame.bitmap) drawImage(frame.bitmap, ground);
  else $("image").parentElement.style.background = "";
  if (text) drawText(text);
  if (numbers) drawNumbers(numbers, lesson.numbers, note);

  const name = lesson.actions[frame.action];
  write("move-label", name === undefined ? "New episode" : frame.steered ? "Shown by hand" : "Its move");
  write("move", name === undefined ? "" : `${arrowOf(name)} ${name}`.trim());
  write("episode", number(frame.episode));
  write("step", number(frame.step));
  write("score", number(frame.total));
}

function drawImage(bitmap, ground) {
  const canvas = $("image");
  // Set once: a margin that followed the picture could flicker.
  if (ground) canvas.parentElement.style.background ||= `rgb(${ground})`;
  const { width, height } = bitmap;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.classList.toggle("coarse", Math.max(width, height) < COARSE);
  canvas.getContext("bitmaprenderer", { alpha: false }).transferFromImageBitmap(bitmap);
}

// The type is sized for the largest text so far, so that all of it fits and it does not jump about.
function drawText(pieces) {
  const { style } = $("text");
  $("text").replaceChildren(...pieces.map(coloured));
  const lines = $("text").textContent.split("\n");
  const sizes = { "--lines": lines.length, "--columns": Math.max(...lines.map((line) => line.length)) };
  for (const [name, size] of Object.entries(sizes)) style.setProperty(name, Math.max(size, style.getPropertyValue(name)));
}

// A terminal's colours are mixed with the page's own, to be legible in light and dark.
function coloured([text, colour, ground]) {
  const span = element("span", {}, text);
  if (colour) span.style.color = `color-mix(in oklch, ${colour} 60%, currentColor)`;
  if (colour) span.style.fontWeight = "bold";
  if (ground) span.style.background = `color-mix(in srgb, ${ground} 50%, transparent)`;
  return span;
}

function drawNumbers(values, names, note) {
  const entry = (name, place) => element("div", {}, element("dt", {}, name), element("dd", {}, number(values[place])));
  $("number-list").replaceChildren(...names.map(entry));
  write("number-note", note || "This task has no picture. These are the numbers that the agent sees.");
}

const SIGNS = { good: "✓ Good", bad: "✕ Bad", shown: "Shown", undo: "Undone", refused: "Not counted" };

export function sign(kind) {
  const button = kind === "good" || kind === "bad" ? $(kind) : null;
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  $("sign").className = `sign ${button ? kind : "plain"}`;
  write("sign", SIGNS[kind]);
  $("sign").animate({ opacity: [1, 1, 0], scale: still ? [1] : [1.25, 1, 1], offset: [0, 0.5, 1] }, 700);
  button?.animate({ opacity: [1, 0] }, { duration: 350, pseudoElement: "::after" });
}

// Said in a line under the controls, which a screen reader reads out.
export const remark = (text) => ($("remark").textContent = text);
