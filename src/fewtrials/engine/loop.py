"""The one loop. It runs compiled if all its parts are, and as plain Python otherwise."""

from typing import Protocol

from fewtrials.arrays import Flags, Floats
from fewtrials.engine.contracts import RESET, Actor, Slots, Task, slot_and_request
from fewtrials.jit import kernel
from fewtrials.memory.steps import LIVE, Step

SEEDS = 2**31  # what every environment accepts


class Recorder(Protocol):
    """`Record`, or a Python wrapper of it that adds a clock and a file."""

    @property
    def observation(self) -> Floats: ...

    @property
    def mask(self) -> Flags: ...

    def is_short_of(self, steps: int, episodes: int) -> bool: ...

    def is_open(self) -> bool: ...

    def resets(self) -> int: ...

    def begin(self) -> None: ...

    def add(self, step: Step, source: int, started: float, ended: float) -> None: ...

    def cut(self) -> None: ...


@kernel
def start_episode(task: Task, record: Recorder, first_seed: int) -> None:
    # Each episode has its own seed, so a resumed run needs no state of the environment.
    task.reset((first_seed + record.resets()) % SEEDS, record.observation, record.mask)
    record.begin()


@kernel
def take_steps(
    task: Task,
    actor: Actor,
    record: Recorder,
    first_seed: int,
    steps: int,
    episodes: int,
    slots: Slots | None = None,
) -> None:
    """Go on until the record counts that many steps or episodes.

    Without slots, all that concerns them is left out of the compiled code.
    """
    observation, mask = record.observation, record.mask
    while record.is_short_of(steps, episodes):
        if slots is not None and slots.go_on():
            continue
        if not record.is_open():
            start_episode(task, record, first_seed)
        action = actor.act(observation, mask)
        if action == RESET:
            record.cut()
            actor.cut(observation, mask)
        elif slots is not None and action < RESET:
            slot, request = slot_and_request(action)
            slots.obey(task, record, slot, request)
        else:
            reward, terminated, truncated = task.step(action, observation, mask)
            step = Step(action, reward, observation, mask, terminated, truncated)
            record.add(step, LIVE, 0.0, 0.0)
            actor.observe(step)
