// Presses and undos that the server has not yet saved. They outlive a reload and a closed tab.

import { tryStorage } from "./dom.js";

const MOST_WAITING = 100;

export class Outbox {
  #prefix;
  #waiting = new Map(); // each has an entry of its own in storage, so tabs never overwrite each other
  #order = 0;

  constructor(lesson) {
    this.#prefix = `fewtrials ${lesson} `;
  }

  get messages() {
    return [...this.#waiting.values()].sort((a, b) => a.order - b.order).map((entry) => entry.message);
  }

  get isFull() {
    return this.#waiting.size >= MOST_WAITING;
  }

  // Take up what an earlier page of this lesson left.
  recover() {
    tryStorage(() => {
      for (const [name, text] of Object.entries(localStorage)) {
        if (name.startsWith(this.#prefix)) this.#waiting.set(name, JSON.parse(text));
      }
    });
  }

  add(message) {
    this.#order = Math.max(this.#order + 1, Date.now());
    const name = this.#name(message.type, message.key);
    this.#waiting.set(name, { order: this.#order, message });
    tryStorage(() => localStorage.setItem(name, JSON.stringify(this.#waiting.get(name))));
  }

  // True if it was waiting here.
  remove(type, key) {
    tryStorage(() => localStorage.removeItem(this.#name(type, key)));
    return this.#waiting.delete(this.#name(type, key));
  }

  // An undo names its press, so that sending it twice cannot take back two.
  lastPress(saved) {
    const keys = (type) => this.messages.filter((message) => message.type === type).map((message) => message.key);
    return [...saved, ...keys("press")].findLast((key) => !keys("undo").includes(key));
  }

  #name(type, key) {
    return `${this.#prefix}${type} ${key}`;
  }
}
