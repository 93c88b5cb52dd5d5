// Shows frames in order, each for as long as it should last, however unevenly they arrive.

const CUSHION = 50; // milliseconds that a late frame waits, so that those after it can be on time
const BEHIND = 150; // a frame that has waited this long came in a bunch,
const CATCH_UP = 0.8; // and gets this share of its time
const TOLERANCE = 4;
const MOST_WAITING = 100; // a hidden tab draws nothing

export class Projector {
  current = null;
  #waiting = [];
  #due = 0;
  #request = 0;

  // onShow gets the frame, and those passed over on the way to it.
  constructor(onShow) {
    this.onShow = onShow;
  }

  async add(frame) {
    this.#waiting.push(frame);
    this.#waiting.splice(0, this.#waiting.length - MOST_WAITING);
    if (frame.picture.image) frame.bitmap = await decoded(frame.picture.image).catch(() => null);
    frame.ready = performance.now();
    this.#wake();
  }

  get newest() {
    return this.#waiting.at(-1) ?? this.current;
  }

  clear() {
    this.#waiting = [];
    this.#due = 0;
  }

  // The screen's beat is followed only while a frame waits, so a paused page costs nothing.
  #wake() {
    this.#request ||= requestAnimationFrame((time) => this.#tick(time));
  }

  #tick(now) {
    this.#request = 0;
    const due = [];
    while (this.#waiting[0]?.ready && this.#start(this.#waiting[0]) <= now + TOLERANCE) {
      const frame = this.#waiting.shift();
      let start = this.#start(frame);
      // After a gap, the new beat is put in time with the screen's own.
      if (start !== this.#due && now - start < CUSHION) start = now;
      const share = start - frame.ready > BEHIND ? CATCH_UP : 1;
      this.#due = frame.seconds ? start + share * 1000 * frame.seconds : 0;
      due.push(frame);
    }
    if (this.#waiting.length) this.#wake();
    if (!due.length) return;
    this.current = due.pop();
    this.onShow(this.current, due);
    for (const frame of [this.current, ...due]) frame.bitmap?.close();
  }

  #start(frame) {
    if (!frame.seconds) return 0; // it answers a control, so it waits for nothing
    return frame.ready <= this.#due ? this.#due : frame.ready + CUSHION;
  }
}

function decoded(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return createImageBitmap(new Blob([bytes]));
}
