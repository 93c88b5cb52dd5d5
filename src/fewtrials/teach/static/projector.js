// Shows frames in order, each for about as long as it should last, however unevenly they arrive.

const CATCH_UP = 0.8; // frames that came in a bunch get this share of their time
const MOST_WAITING = 100; // a hidden tab draws nothing

export class Projector {
  current = null;
  #waiting = [];
  #due = 0;

  // onShow gets the frame, and those passed over on the way to it.
  constructor(onShow) {
    this.onShow = onShow;
    this.#tick();
  }

  async add(frame) {
    this.#waiting.push(frame);
    this.#waiting.splice(0, this.#waiting.length - MOST_WAITING);
    if (frame.picture.image) frame.bitmap = await decoded(frame.picture.image).catch(() => null);
    frame.ready = performance.now();
  }

  get newest() {
    return this.#waiting.at(-1) ?? this.current;
  }

  clear() {
    this.#waiting = [];
    this.#due = 0;
  }

  #tick() {
    requestAnimationFrame(() => this.#tick());
    const now = performance.now();
    const due = [];
    // A frame of no set length answers a control, so it waits for nothing.
    while (this.#waiting[0]?.ready && (this.#due <= now || !this.#waiting[0].seconds)) {
      const frame = this.#waiting.shift();
      this.#due = frame.seconds ? Math.max(this.#due, frame.ready) + CATCH_UP * 1000 * frame.seconds : 0;
      due.push(frame);
    }
    if (!due.length) return;
    this.current = due.pop();
    this.onShow(this.current, due);
    for (const frame of [this.current, ...due]) frame.bitmap?.close();
  }
}

function decoded(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return createImageBitmap(new Blob([bytes]));
}
