"""Enters a person's presses in the run. Each is in the run file before it is acknowledged."""

import secrets

from fewtrials.memory.presses import Press
from fewtrials.run.run import Run
from fewtrials.teach import messages
from fewtrials.teach.messages import Data

UNDOABLE = 20  # how many undos a page can send without waiting for an answer


def kind_of(press: Press) -> str:
    if press.action is not None:
        return "shown"
    return "good" if press.value > 0 else "bad"


class Ledger:
    def __init__(self, run: Run, teacher: str) -> None:
        self.run, self.teacher = run, teacher
        self._count()

    def stamp(self, row: int) -> float:
        return float(self.run.parts.memory.record.steps.started[row])

    def objection(self, message: messages.Press | messages.Undo) -> str | None:
        if isinstance(message, messages.Undo):
            known = any(press.key == message.key for press in self._own())
            return None if known else "There is no such press to take back."
        row = message.rows[-1]
        if row >= self.run.parts.memory.stored or self.stamp(row) != message.stamp:
            return "A press was left out, because it belongs to another lesson."
        return None

    def enter(self, message: messages.Press | messages.Undo) -> Data:
        """Returns the acknowledgement."""
        if isinstance(message, messages.Undo):
            self.run.undo(message.key)
            what = kind = "undo"
        else:
            self._press(message)
            what, kind = "press", "good" if message.good else "bad"
        self._count()
        return {"type": "saved", "what": what, "kind": kind, "key": message.key}

    def demonstrate(self) -> None:
        """The last step's action was the person's."""
        self.run.demonstrate(teacher=self.teacher, key=secrets.token_hex(8))
        self._count()

    def _press(self, press: messages.Press) -> None:
        self.run.feedback(
            1.0 if press.good else -1.0,
            time=press.stamp + press.appeared[-1],
            teacher=self.teacher,
            key=press.key,
            # Whoever asks for one step and then judges means that step, however soon they press.
            step=press.rows[-1] if press.single else None,
            shown=tuple(zip(press.rows, press.appeared, press.left, strict=True)),
        )

    def _own(self) -> list[Press]:
        presses = self.run.parts.memory.presses
        return [press for press in presses if press.teacher == self.teacher and press.key]

    def _count(self) -> None:
        standing = [press for press in self._own() if not press.undone]
        kinds = [*map(kind_of, standing)]
        self.tally: Data = {kind: kinds.count(kind) for kind in ("good", "bad", "shown")}
        self.tally["undoable"] = [press.key for press in standing[-UNDOABLE:]]
