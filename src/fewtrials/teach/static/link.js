// The connection to the server. It comes back by itself.

import { newKey } from "./dom.js";

const RETRY = 1000; // milliseconds
const SILENCE = 8000; // the server speaks every two seconds

export class Link {
  #tab = newKey();
  #socket;
  #watchdog;

  // onLost is told "lost", or "replaced" if another lesson answers at this port now.
  constructor(onMessage, onLost) {
    Object.assign(this, { onMessage, onLost });
    this.#connect();
  }

  send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  close() {
    clearTimeout(this.#watchdog);
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  #connect() {
    const address = new URL(`socket?tab=${this.#tab}`, location.href);
    this.#socket = new WebSocket(address.href.replace(/^http/, "ws"));
    this.#socket.onclose = () => this.#lose();
    this.#socket.onmessage = ({ data }) => {
      this.#watch();
      this.onMessage(JSON.parse(data));
    };
    this.#watch();
  }

  #watch() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#lose(), SILENCE);
  }

  async #lose() {
    this.close();
    this.onLost("lost");
    const answer = await fetch("icon.svg", { signal: AbortSignal.timeout(RETRY) }).catch(() => null);
    if (answer?.status === 403) this.onLost("replaced");
    else setTimeout(() => this.#connect(), RETRY);
  }
}
