"""What the loop asks of an agent and of a task, compiled or not."""

from typing import Any, Protocol

from fewtrials.arrays import Flags, Floats
from fewtrials.jit import kernel
from fewtrials.memory.steps import Step

# An actor's answer that is no action: give up this episode and start another.
RESET = -1

# Lower answers are requests about a slot, which an actor may make if its context allows restores.
SAVE, RESTORE, DROP = range(3)


@kernel
def save(slot: int) -> int:
    """The answer "keep the present state in this slot"."""
    return RESET - 1 - (3 * slot + SAVE)


@kernel
def restore(slot: int) -> int:
    """The answer "leave this episode and go on from the state in this slot"."""
    return RESET - 1 - (3 * slot + RESTORE)


@kernel
def drop(slot: int) -> int:
    """The answer "the state in this slot is no longer needed"."""
    return RESET - 1 - (3 * slot + DROP)


@kernel
def slot_and_request(answer: int) -> tuple[int, int]:
    return divmod(RESET - 1 - answer, 3)


class Actor(Protocol):
    """The step-level part of an agent. Arrays that it is given are reused: copy what you keep."""

    def act(self, observation: Floats, mask: Flags) -> int:
        """The index of an action that the mask allows, RESET, or a request about a slot.

        After a request `act` is called again, in the restored state if it asked for one. No `cut`
        comes with a restore, so a `cut` always means that a new episode starts.
        """

    def observe(self, step: Step) -> None:
        """Learn what followed the last `act`."""

    def cut(self, observation: Floats, mask: Flags) -> None:
        """The open episode ends here with no further step, as if truncated.

        It may come after `observe`, or after an `act` whose action was never executed.
        """


class Task(Protocol):
    """An environment that writes what is sensed and allowed into the loop's buffers."""

    def reset(self, seed: int, observation: Floats, mask: Flags) -> None: ...

    def step(self, action: int, observation: Floats, mask: Flags) -> tuple[float, bool, bool]:
        """The reward, and whether the episode terminated or was truncated."""


class Slots(Protocol):
    """Saved states of a task. They keep the record in step with it."""

    def obey(self, task: Any, record: Any, slot: int, request: int) -> None: ...

    def go_on(self) -> bool:
        """Take at most one real step towards returning to a state. False if nothing is due."""
