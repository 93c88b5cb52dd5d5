"""A Gymnasium environment as the loop's task. All that it returns is checked here."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.errors import FewtrialsError
from fewtrials.memory.store import Memory
from fewtrials.run.environments import Env
from fewtrials.run.safety import Guard
from fewtrials.spaces.sensor import Sensor


def checked_reward(reward: Any) -> float:
    try:
        number = float(reward if type(reward) in (int, float) else np.asarray(reward).item())
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number) or isinstance(reward, str):
        raise FewtrialsError(f"The reward must be a finite number, not {reward!r}.")
    return number


class GymTask:
    def __init__(
        self, env: Env, sensor: Sensor, guard: Guard, memory: Memory, limit: float = math.inf
    ) -> None:
        self.env, self.sensor, self.guard, self.memory = env, sensor, guard, memory
        self.actions, self.limit = guard.actions, limit
        self.elapsed = 0
        self.seeds: tuple[tuple[int, int], ...] = ()  # of this episode's noise: (from step, seed)
        self._guarded = guard.is_active()
        self._masked = True  # whether the loop's mask may hold a cleared flag
        self._refusal: Exception | None = None

    def reset(self, seed: int, observation: Floats, mask: Flags) -> None:
        self.raise_refusal()
        answer = self.env.reset(seed=seed)
        self.elapsed, self.seeds = 0, ((0, seed),)
        try:
            if not (isinstance(answer, tuple) and len(answer) == 2):
                raise FewtrialsError("reset must return (observation, info).")
            self.sensor.start(answer[0], observation)
            self._allow(*answer, mask)
        except FewtrialsError as error:
            raise FewtrialsError(
                f"At the reset before step {self.memory.taken + 1:,}: {error}"
            ) from None

    def step(self, action: int, observation: Floats, mask: Flags) -> tuple[float, bool, bool]:
        answer = self.env.step(self.actions.decode(action))
        self.elapsed += 1
        try:
            try:
                seen, reward, terminated, truncated, info = answer
                ended, cut = bool(terminated), bool(truncated) or self.elapsed >= self.limit
            except (TypeError, ValueError):
                raise FewtrialsError(
                    "step must return (observation, reward, terminated, truncated, info)."
                ) from None
            self.sensor.advance(seen, action, observation)
            if ended:
                mask.fill(True)
            elif info or self._masked:
                cut = not self._may_go_on(seen, info, mask, cut) or cut
            return checked_reward(reward), ended, cut
        except FewtrialsError as error:
            raise FewtrialsError(f"At step {self.memory.taken + 1:,}: {error}") from None

    def _may_go_on(self, seen: Any, info: Any, mask: Flags, last: bool) -> bool:
        """The step itself was sound, so what is wrong with its mask waits until it is stored."""
        try:
            self._allow(seen, info, mask, last)
        except FewtrialsError as error:
            self._refusal = FewtrialsError(f"At step {self.memory.taken + 1:,}: {error}")
        except Exception as error:  # from the user's forbid or fallback
            self._refusal = error
        else:
            return True
        mask.fill(True)
        return False

    def raise_refusal(self) -> None:
        refusal, self._refusal = self._refusal, None
        if refusal:
            raise refusal

    def resume(self, elapsed: int, observation: Floats) -> None:
        """The environment has been put back to that step of an episode."""
        self.elapsed, self._masked = elapsed, True
        if self.guard.controller:  # it steers by what the guard saw last
            self.guard.narrow(self.sensor.decode(observation), np.ones(self.actions.count, bool))

    def _allow(self, seen: Any, info: Any, mask: Flags, last: bool = False) -> None:
        given = info.get("action_mask") if type(info) is dict or isinstance(info, Mapping) else None
        if last and given is not None and not np.any(given):
            given = None
        if given is not None or self._masked:
            self.actions.write_mask(given, mask)
        self._masked = self._guarded or given is not None
        if self._guarded:
            self.guard.narrow(seen, mask)
