"""What the loop asks of an agent and of a task, compiled or not."""

from typing import Protocol

from fewtrials.arrays import Flags, Floats
from fewtrials.memory.steps import Step

# An actor's answer that is no action: give up this episode and start another.
RESET = -1


class Actor(Protocol):
    """The step-level part of an agent. Arrays that it is given are reused: copy what you keep."""

    def act(self, observation: Floats, mask: Flags) -> int:
        """The index of an action that the mask allows, or RESET."""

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
