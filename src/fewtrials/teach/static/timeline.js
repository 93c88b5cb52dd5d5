// When each step was really on screen. A press is stamped against this, and against no other clock.

const REMEMBERED = 4000; // milliseconds
const MOST_STEPS = 200;

export class Timeline {
  #shown = [];

  // Any frame ends the showing of the one before, even if it is not a step itself.
  add({ row, stamp, single }, time) {
    const last = this.#shown.at(-1);
    if (last && row !== null && last.row === row && last.left === Infinity) return; // sent again
    if (last?.left === Infinity) last.left = time;
    this.#shown = this.#shown.filter((step) => step.left > time - REMEMBERED && (row === null || step.row < row));
    if (row !== null) this.#shown.push({ row, stamp, single, appeared: time, left: Infinity });
  }

  // What a press at that moment can be about, or null if there is nothing.
  before(time) {
    const steps = this.#shown.filter((step) => step.appeared <= time && step.left > time - REMEMBERED).slice(-MOST_STEPS);
    if (!steps.length) return null;
    const ago = (moment) => Math.max(0, Math.round(time - moment) / 1000);
    const last = steps.at(-1);
    return {
      rows: steps.map((step) => step.row),
      appeared: steps.map((step) => ago(step.appeared)),
      left: steps.map((step) => ago(step.left)),
      stamp: last.stamp,
      single: last.single && last.left > time,
    };
  }
}
