"""One small task in every kind of space: a lock that opens after the right three turns."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import fewtrials as ft

TURNS = 3
END = TURNS  # the position when it has opened or jammed


def right_turn(position):
    return round(position) % 2


@ft.compiled
class Lock(NamedTuple):
    """A wrong turn jams it. Only the last turn pays, so values must be passed back."""

    play: float  # how far the position may be off its notch

    def start(self, state, random):
        state[0] = random.below(TURNS) + self.play * random.uniform()

    def move(self, state, action, random):
        notch = int(state[0])
        if action != notch % 2:
            state[0] += END - notch
            return 0.0, True
        state[0] += 1
        return (1.0, True) if notch + 1 == END else (0.0, False)

    def allow(self, state, mask):
        pass


class View(NamedTuple):
    space: gym.Space
    show: object  # the observation at a position
    read: object  # the position that an observation shows
    play: float = 0.0


NOTCHES, DIAL = spaces.Discrete(END + 1), spaces.Box(0, END + 1, (1,), np.float64)
VIEWS = {
    "discrete": View(NOTCHES, int, int),
    "factors": View(
        spaces.MultiDiscrete([2, 2]),
        lambda position: np.array(divmod(int(position), 2)),
        lambda seen: 2 * seen[0] + seen[1],
    ),
    "grid": View(
        spaces.Box(0, 1, (6, 6), np.uint8),
        lambda position: np.eye(36, dtype=np.uint8)[int(position)].reshape(6, 6),
        lambda seen: int(np.argmax(seen)),
    ),
    "numbers": View(DIAL, lambda position: np.array([position]), lambda seen: seen[0], play=0.1),
    "mixed": View(
        spaces.Dict(dial=DIAL, last=spaces.Discrete(2)),
        lambda position: {"dial": np.array([position]), "last": int(position >= END - 1)},
        lambda seen: seen["dial"][0],
        play=0.1,
    ),
    "compiled": View(NOTCHES, int, int),
}


def lock(kind):
    """Only the kind "compiled" runs in the compiled loop: a wrapper keeps the others in Python."""
    if kind == "compiled":
        outcomes = [[_outcomes(notch, turn) for turn in range(2)] for notch in range(END + 1)]
        return ft.TableEnv(outcomes, starts=[1 / TURNS] * TURNS + [0])
    view = VIEWS[kind]
    rules = ft.CompiledEnv(Lock(view.play), DIAL if view.play else NOTCHES, actions=2)
    return gym.wrappers.TransformObservation(
        rules, lambda seen: view.show(np.ravel(seen)[0]), view.space
    )


def _outcomes(notch, turn):
    state = [notch]
    reward, ended = Lock(0.0).move(state, turn, None) if notch < END else (0.0, True)
    return [(1.0, state[0], reward, ended)]


def probes(kind):
    """An observation at each notch."""
    view = VIEWS[kind]
    return [view.show(notch + view.play / 2) for notch in range(TURNS)]
