// The agent's opinion of each action, and the buttons that show it the right one.

import { $, colourOf, element, rounded } from "./dom.js";
import { onKey, onPress } from "./inputs.js";

const MOST_BUTTONS = 12;
const KEYS = 9;

export function drawOpinions(opinions, names) {
  const list = $("opinions");
  // Rows are kept, so that a screen reader does not lose its place.
  while (list.children.length < Math.min(names.length, MOST_BUTTONS)) {
    list.append(element("li", {}, element("span"), element("span", { className: "track" }, element("span")), element("span")));
  }
  const values = opinions.map(([, value]) => value);
  const [worst, best] = [Math.min(...values), Math.max(...values)];
  const own = new Map(opinions);
  [...list.children].forEach((row, place) => {
    const action = names.length > MOST_BUTTONS ? opinions[place]?.[0] : place;
    const value = own.get(action);
    const [name, track, figure] = row.children;
    const share = value === undefined || best === worst ? 0 : 0.06 + (0.94 * (value - worst)) / (best - worst);
    name.textContent = name.title = names[action] ?? "";
    figure.textContent = value === undefined ? "–" : rounded(value);
    Object.assign(track.firstChild.style, { width: `${100 * share}%`, background: colourOf(action) });
    row.classList.toggle("best", value === best && best > worst);
  });
}

export function buildSteering(names, steer, release) {
  if (names.length > MOST_BUTTONS) {
    const options = names.map((name, action) => element("option", { value: action }, name));
    const choice = element("select", { ariaLabel: "The right move" }, ...options);
    const button = element("button", {}, "Show this move");
    onPress(button, () => steer(Number(choice.value)), () => release());
    $("steering").replaceChildren(choice, button);
    return;
  }
  $("steering").replaceChildren(...names.map((name, action) => steeringButton(name, action, steer, release)));
}

function steeringButton(name, action, steer, release) {
  const button = element("button", { ariaLabel: `Show: ${name}` }, name);
  const down = () => button.disabled || steer(action);
  const up = () => release(action);
  onPress(button, down, up);
  if (action < KEYS) {
    button.ariaKeyShortcuts = String(action + 1);
    button.append(element("kbd", {}, button.ariaKeyShortcuts));
    onKey(button.ariaKeyShortcuts, down, up);
  }
  return button;
}
