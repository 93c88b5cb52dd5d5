// Sets every control and notice from the page's state.

import { $, element, number, write } from "./dom.js";

const SPEEDS = [[1000, "Very slow"], [400, "Slow"], [150, "Normal"], [75, "Fast"], [30, "Very fast"]];

export function introduce({ title, locked, replay, participant, aim, file }, stepMs) {
  document.title = `${replay ? "Replay of" : "Teach"} ${title}`;
  write("title", document.title);
  write("aim", aim);
  write("file", locked ? "" : `${replay ? "Recorded" : "Saved as you go"} in ${file}`);
  write("participant", `Participant ${participant}`);
  $("participant").hidden = !participant;
  document.body.classList.toggle("narrow", locked);
  document.body.classList.toggle("replay", replay);
  for (const id of ["controls", "panels", "score-box"]) $(id).hidden = locked;
  for (const id of ["guide", "undo", "thinking", "learning"]) $(id).hidden = replay;
  const speeds = new Map([[stepMs, `${stepMs} ms a step`], ...SPEEDS].sort((a, b) => b[0] - a[0]));
  $("speed").replaceChildren(...[...speeds].map(([value, name]) => element("option", { value }, name)));
  $("main").hidden = false;
}

export const inCharge = ({ link, seat, status }) => link === "open" && seat.yours && !status.over;

// A press is about what was seen, so it is taken during a break in the connection too.
export const takesPresses = ({ link, seat, status }) => ["open", "lost"].includes(link) && seat.yours && status.teaching;

export function render(state) {
  const { lesson, status, seat, outbox, link } = state;
  const notice = noticeOf(state);
  $("banner").hidden = !notice;
  write("banner-text", notice);
  $("claim").hidden = link !== "open" || !seat.free;
  if (!status) return;

  const free = inCharge(state) && !lesson.locked;
  const practising = status.practice !== null;
  $("good").disabled = $("bad").disabled = !takesPresses(state);
  $("play").disabled = !inCharge(state) || lesson.locked;
  $("practise").disabled = !free || lesson.replay;
  for (const id of ["single", "restart", "speed", "teaching", "reward"]) $(id).disabled = !free || practising;
  if (lesson.replay) {
    $("restart").disabled = link !== "open" || !seat.yours;
    write("restart-label", status.over ? "From the start" : "Next episode");
  }
  $("undo").disabled = !free || !outbox.lastPress(status.undoable);
  for (const control of $("steering").children) control.disabled = !free || !status.teaching;

  const veiled = inCharge(state) && !status.playing && (lesson.locked || !state.begun);
  if (!veiled && document.activeElement === $("start")) $("stage").focus({ preventScroll: true });
  $("veil").hidden = !veiled;
  write("start", state.begun ? "Go on" : "Start");
  write("play-label", status.playing ? "Pause" : "Play");
  write("practise", practising ? "Come back" : "Practise alone");
  write("pace", paceOf(state));
  $("pace").hidden = veiled || !$("pace").textContent;
  if (Number($("speed").value) !== status.step_ms) $("speed").value = status.step_ms;
  $("teaching").checked = status.teaching;
  $("reward").checked = status.reward;
  $("practice").hidden = !practising;
  $("practice").value = status.practice ?? 0;
  write("good-count", number(status.good));
  write("bad-count", number(status.bad));
  const waiting = outbox.messages.length;
  write("waiting", waiting ? `${waiting} ${waiting > 1 ? "presses" : "press"} waiting to be saved` : "");
}

function paceOf({ link, status, lesson }) {
  if (link !== "open") return "Stopped";
  if (status.over) return "Finished";
  if (!status.playing) return "Paused";
  if (status.practice !== null) return "Practising alone";
  return status.teaching || lesson.replay ? "" : "Teaching is off";
}

function noticeOf({ link, farewell, seat, status, lesson }) {
  if (link === "ended") return farewell;
  if (link === "replaced") return "The lesson was started again. Open the new address that it printed.";
  if (link === "lost") return "No connection to the lesson, so it is paused. Your presses are kept. Trying again…";
  if (link !== "open") return "Connecting…";
  if (status.over) return lesson.replay ? "That was the whole recording." : "The lesson is over. Thank you!";
  if (seat.yours) return "";
  return seat.free ? "Nobody is teaching at the moment." : "This tab only watches, because the lesson is open in another.";
}
