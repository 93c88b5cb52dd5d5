"""How late a press comes, and so which steps it is about (Knox and Stone, 2009)."""

from typing import NamedTuple, Protocol

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.errors import FewtrialsError

CREDITS = ("uniform", "gamma", "previous")
NEGLIGIBLE_TAIL = 1e-3


class Delay(Protocol):
    def within(self, seconds: Floats) -> Floats:
        """The probability that a press comes at most that late."""

    def bounds(self) -> tuple[float, float]:
        """The shortest and the longest delay that count."""


class Uniform(NamedTuple):
    shortest: float = 0.2
    longest: float = 0.8

    def within(self, seconds: Floats) -> Floats:
        return np.interp(seconds, self, (0.0, 1.0))

    def bounds(self) -> tuple[float, float]:
        return self.shortest, self.longest


class Gamma(NamedTuple):
    shape: float = 2.0
    scale: float = 0.28

    def within(self, seconds: Floats) -> Floats:
        from scipy.special import gammainc

        return np.asarray(gammainc(self.shape, np.clip(seconds, *self.bounds()) / self.scale))

    def bounds(self) -> tuple[float, float]:
        from scipy.special import gammainccinv

        return 0.0, float(gammainccinv(self.shape, NEGLIGIBLE_TAIL) * self.scale)


def delay_for(credit: str, numbers: tuple[float, ...] | None) -> Delay | None:
    """None stands for "previous": the last finished step takes all the credit."""
    if credit == "previous":
        if numbers is not None:
            raise FewtrialsError("credit='previous' has no delay. Leave delay out.")
        return None
    if numbers is None:
        return Uniform() if credit == "uniform" else Gamma()
    if credit == "uniform" and len(numbers) == 2 and 0 <= numbers[0] < numbers[1]:
        return Uniform(*numbers)
    if credit == "gamma" and len(numbers) == 2 and min(numbers) > 0:
        return Gamma(*numbers)
    wanted = "the shortest and a longer delay" if credit == "uniform" else "a shape and a scale"
    raise FewtrialsError(f"With credit={credit!r}, delay is {wanted} in seconds, not {numbers}.")


def shares(delay: Delay, since_start: Floats, since_end: Floats) -> Floats:
    """The credit of steps that started and ended that many seconds before a press."""
    return delay.within(since_start) - delay.within(since_end)
