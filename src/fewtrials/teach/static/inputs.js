// Keys, mouse, touch and screen readers. A held key or button is one press, timed as it goes down.

const ACTIVATING = ["Enter", " "];
const shortcuts = new Map();

// For buttons where the moment counts. `down` gets the event's time.
export function onPress(button, down, up = () => {}) {
  let pointed = false; // the click that follows a pointer is the same press
  button.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || button.disabled) return;
    pointed = true;
    button.setPointerCapture(event.pointerId);
    down(event.timeStamp);
  });
  button.addEventListener("click", (event) => {
    if (!pointed) {
      down(event.timeStamp);
      up();
    }
    pointed = false;
  });
  button.addEventListener("keydown", (event) => {
    if (!ACTIVATING.includes(event.key)) return;
    event.preventDefault();
    if (!event.repeat) down(event.timeStamp);
  });
  button.addEventListener("keyup", (event) => {
    if (!ACTIVATING.includes(event.key)) return;
    event.preventDefault();
    up();
  });
  button.addEventListener("pointercancel", () => (pointed = false));
  button.addEventListener("lostpointercapture", () => up());
  button.addEventListener("contextmenu", (event) => event.preventDefault()); // a long touch
}

export function onKey(key, down, up = () => {}) {
  shortcuts.set(key, { down, up });
}

// On a keyboard without Latin letters, or with digits behind Shift, the key's place counts.
function shortcutOf({ key = "", code = "" }) {
  if (/^[a-z ]$/i.test(key)) return shortcuts.get(key.toLowerCase());
  return shortcuts.get(code.replace(/^(Key|Digit|Numpad)/, "").toLowerCase());
}

addEventListener("keydown", (event) => {
  const onControl = ACTIVATING.includes(event.key) && event.target.matches?.("button, input, select");
  if (onControl && event.repeat) event.preventDefault();
  const shortcut = shortcutOf(event);
  if (!shortcut || onControl || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) shortcut.down(event.timeStamp);
});
addEventListener("keyup", (event) => shortcutOf(event)?.up());

// A clicked button takes no focus, or the space bar would press it again instead of pausing.
addEventListener("mousedown", (event) => event.target.closest?.("button") && event.preventDefault());
