// Small helpers for the document. Text only ever enters it as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Setting the same text again would make a screen reader repeat it.
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// `draw` runs at once, or else when that many milliseconds have passed since it last ran.
export function throttled(draw, milliseconds) {
  let [last, timer] = [-Infinity, 0];
  return function request() {
    clearTimeout(timer);
    const wait = last + milliseconds - performance.now();
    if (wait > 0) {
      timer = setTimeout(request, wait);
    } else {
      last = performance.now();
      draw();
    }
  };
}

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", { signDisplay: "negative", ...options });
  return (value) => format(value).replace("-", "−");
};
export const number = formatter({ maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
export const rounded = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });

// Green and red are kept for Good and Bad.
const COLOURS = ["#2f7de1", "#c9559f", "#eaa21a", "#15a5a0", "#8b6be0", "#a5733f", "#7b879b", "#9aa821"];
export const colourOf = (action) => COLOURS[action % COLOURS.length];

const ARROWS = new Map([["left", "←"], ["right", "→"], ["up", "↑"], ["down", "↓"]]);
export const arrowOf = (name) => ARROWS.get(name.toLowerCase()) ?? "";

// crypto.randomUUID is missing on pages served over a plain network address.
export const newKey = () => [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("-");

// A browser may refuse storage, or have none left. The page then works from memory.
export function tryStorage(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}
