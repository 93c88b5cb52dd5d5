"""Learn to hold a ball in the middle of a beam, on a rig that owns its loop.

    python examples/slow_rig.py

Kill it at any moment and start it again: it goes on from beam.ft, and no step is lost.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from gymnasium import spaces

import fewtrials as ft

SENSORS = spaces.Box(-np.inf, np.inf, (3,))  # the ball's place and speed, and the beam's angle
COMMANDS = spaces.Discrete(3, start=-1)  # tilt left, level, tilt right
TRIAL_STEPS = 100


class Beam:
    """Stands in for your hardware. The beam is a metre long, and its servo lags."""

    def __init__(self, step_seconds: float, seed: int) -> None:
        self.step_seconds, self.noise = step_seconds, np.random.default_rng(seed)
        self.place, self.speed, self.angle = self.noise.uniform(-0.3, 0.3), 0.0, 0.0

    def read(self) -> list[float]:
        return [self.place, self.speed, self.angle]

    def tilt(self, command: int) -> None:
        time.sleep(self.step_seconds)
        self.angle += 0.5 * (0.1 * command - self.angle)
        self.speed += 0.7 * np.sin(self.angle) + self.noise.normal(0, 0.002)
        self.place += 0.1 * self.speed

    def has_dropped(self) -> bool:
        return abs(self.place) > 0.5

    def reward(self) -> float:
        """1 in the middle, and 0 at the ends."""
        return max(0.0, 1 - 2 * abs(self.place))


def practise(run: ft.Run, beam: Beam) -> None:
    for step in range(1, TRIAL_STEPS + 1):
        beam.tilt(run.act(beam.read()))
        # A dropped ball ends the future. The end of a trial's time does not.
        run.observe(beam.reward(), beam.read(), beam.has_dropped(), truncated=step == TRIAL_STEPS)
        if beam.has_dropped():
            return


def perform(run: ft.Run, beam: Beam) -> float:
    """The return of a trial with the policy, which neither explores nor learns."""
    total = 0.0
    for _ in range(TRIAL_STEPS):
        beam.tilt(run.policy(beam.read()))
        total += beam.reward()
        if beam.has_dropped():
            break
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=600, help="in all, over all starts")
    parser.add_argument("--step-seconds", type=float, default=0.1)
    options = parser.parse_args()

    file = Path("beam.ft")
    with ft.load(file) if file.exists() else ft.Run(SENSORS, COMMANDS, out=file) as run:
        print(f"Starting with {run.steps} steps.", flush=True)
        while run.steps < options.steps:
            practise(run, Beam(options.step_seconds, seed=run.episodes))
            print(f"Trial {run.episodes} returned {run.episode_log.total[-1]:.1f}.", flush=True)
        score = perform(run, Beam(options.step_seconds, seed=run.episodes))
    print(f"After {run.steps} steps, the policy earns {score:.1f} of at most {TRIAL_STEPS}.")


if __name__ == "__main__":
    main()
