"""A compiled actor, for calls from Python."""

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.engine.contracts import Actor
from fewtrials.jit import bind
from fewtrials.memory.steps import Step

# Examples of the arguments' types.
VECTOR: Floats = np.zeros(1)
MASK: Flags = np.ones(1, np.bool_)
STEP = Step(0, 0.0, VECTOR, MASK, False, False)


def is_compiled(part: object) -> bool:
    return isinstance(part, tuple)


class BoundActor:
    """It checks no types: give it contiguous float64 and bool arrays of the right lengths."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.act = bind(type(actor).act, actor, later=(VECTOR, MASK))
        self.observe = bind(type(actor).observe, actor, later=(STEP,))

    def cut(self, observation: Floats, mask: Flags) -> None:
        bind(type(self.actor).cut, self.actor, later=(VECTOR, MASK))(observation, mask)


def for_python(actor: Actor) -> Actor:
    return BoundActor(actor) if is_compiled(actor) else actor
