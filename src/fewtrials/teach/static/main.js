// Joins the parts: what the server says, and what the person does.

import { inCharge, introduce, render, takesPresses } from "./controls.js";
import { drawCurve } from "./curve.js";
import { $, newKey, number, throttled, tryStorage } from "./dom.js";
import { onKey, onPress } from "./inputs.js";
import { Link } from "./link.js";
import { drawMap, markPlace } from "./map.js";
import { Outbox } from "./outbox.js";
import { Projector } from "./projector.js";
import { drawFrame, remark, sign } from "./stage.js";
import { buildSteering, drawOpinions } from "./thinking.js";
import { Timeline } from "./timeline.js";

const state = { link: "connecting", seat: {}, lesson: null, status: null, outbox: null, begun: false };
const timeline = new Timeline();
const projector = new Projector(show);
const link = new Link(receive, (how) => render(Object.assign(state, { link: how })));
const send = (type, fields = {}) => link.send({ type, ...fields });
let steering = null; // the action whose key or button is down

// Nobody reads figures at 30 a second, and drawing them costs as much as the picture does.
const drawThoughts = throttled(() => {
  drawOpinions(projector.current?.opinions ?? [], state.lesson.actions);
  markPlace(projector.current?.place);
}, 110);

const handlers = {
  hello(lesson) {
    projector.clear();
    if (state.lesson) return;
    Object.assign(state, { lesson, outbox: new Outbox(lesson.id) });
    buildSteering(lesson.actions, steer, release);
  },
  status(status) {
    if (!state.status) introduce(state.lesson, status.step_ms);
    if (state.status?.playing && !status.playing) remark("Paused.");
    if (state.status?.playing === false && status.playing) remark("");
    if (typeof state.status?.practice === "number" && status.practice === null) remark("It is back from practice. Press Play to see how it does.");
    state.status = status;
    state.begun ||= status.playing;
  },
  seat(seat) {
    const gained = seat.yours && !(state.link === "open" && state.seat.yours);
    Object.assign(state, { seat, link: "open" });
    if (gained) takeCharge();
    // After a reload, the old page's connection may outlast it for a moment.
    else if (seat.free && tryStorage(() => sessionStorage.getItem("taught") === location.pathname)) send("claim");
  },
  frame: (frame) => projector.add(frame),
  opinions({ opinions }) {
    projector.newest.opinions = opinions;
    if (projector.newest === projector.current) drawThoughts();
  },
  map(map) {
    drawMap(map, state.lesson.actions);
    markPlace(projector.current?.place);
  },
  curve: drawCurve,
  saved({ what, key, kind }) {
    if (!state.outbox.remove(what, key) && !state.seat.yours) sign(kind);
  },
  refused({ why, key }) {
    for (const type of ["press", "undo"]) state.outbox?.remove(type, key);
    sign("refused");
    remark(why);
  },
  farewell({ text }) {
    link.close();
    Object.assign(state, { link: "ended", farewell: text });
  },
};

function receive(message) {
  handlers[message.type]?.(message);
  if (message.type !== "frame") render(state);
}

function takeCharge() {
  tryStorage(() => sessionStorage.setItem("taught", location.pathname));
  if (!state.lesson.replay) state.outbox.recover();
  for (const message of state.outbox.messages) link.send(message);
}

function show(frame, passedOver) {
  drawFrame(frame, state.lesson);
  drawThoughts();
  if (state.seat.yours) send("shown", { frame: frame.number });
  for (const [, kind] of passedOver.flatMap((each) => each.presses ?? [])) sign(kind);
  for (const [share, kind] of frame.presses ?? []) setTimeout(sign, 1000 * share * frame.seconds, kind);
  if (frame.single) {
    render(Object.assign(state, { begun: true }));
    remark(`Step ${frame.step}: ${state.lesson.actions[frame.action] ?? "a new episode"}.`);
  }
  if (frame.ended && (frame.row !== null || state.lesson.replay)) {
    const score = state.lesson.locked ? "" : `, with a score of ${number(frame.total)}`;
    remark(`Episode ${number(frame.episode)} ended after ${number(frame.step)} steps${score}.`);
  }
  timeline.add(frame, performance.now()); // last, as nearest to the moment of painting
}

function deliver(message) {
  state.outbox.add(message);
  if (state.link === "open") link.send(message);
  render(state);
}

function press(kind, time) {
  if (!state.status || state.lesson.replay || !state.seat.yours) return;
  if (!takesPresses(state)) return remark("Teaching is off, so that press does not count.");
  const seen = timeline.before(time);
  if (!seen) return remark("There is no move to judge yet. Let the agent move first.");
  if (state.outbox.isFull) return remark("Too many presses are waiting to be saved, so that one does not count.");
  sign(kind);
  remark(kind === "good" ? "You said: good." : "You said: bad.");
  deliver({ type: "press", key: newKey(), good: kind === "good", ...seen });
}

function undo() {
  sign("undo");
  remark("Your last press is taken back.");
  deliver({ type: "undo", key: state.outbox.lastPress(state.status.undoable) });
}

function steer(action) {
  steering = action;
  sign("shown");
  send("steer", { action });
}

// Letting go of an earlier key must not end the hold of a later one.
function release(action = steering) {
  if (steering === null || action !== steering) return;
  steering = null;
  send("release");
}

function togglePlay() {
  if (inCharge(state) && !(state.lesson.locked && state.status.playing)) send("play", { on: !state.status.playing });
}

for (const [key, kind] of [["g", "good"], ["b", "bad"]]) {
  onPress($(kind), (time) => press(kind, time));
  onKey(key, (time) => press(kind, time));
}
for (const key of ["p", " "]) onKey(key, togglePlay);
for (const [key, id] of [["s", "single"], ["u", "undo"], ["n", "restart"], ["t", "teaching"]]) {
  onKey(key, () => $(id).checkVisibility() && $(id).click());
}
$("start").onclick = $("play").onclick = togglePlay;
$("single").onclick = () => send("step");
$("restart").onclick = () => send("restart");
$("undo").onclick = undo;
$("claim").onclick = () => send("claim");
$("practise").onclick = () => send("practise", { on: state.status.practice === null });
$("speed").onchange = ({ target }) => send("speed", { step_ms: Number(target.value) });
$("teaching").onchange = $("reward").onchange = ({ target }) => send(target.id, { on: target.checked });

addEventListener("blur", () => release());
document.addEventListener("visibilitychange", () => document.hidden && state.seat.yours && send("play", { on: false }));
render(state);
