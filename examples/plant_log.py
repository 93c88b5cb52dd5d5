"""Learn to fire a kiln from its operator's log, and then improve on it with a few real steps.

    python examples/plant_log.py

It writes kiln.csv and kiln.ft.
"""

import csv
from pathlib import Path

import gymnasium as gym
import numpy as np

import fewtrials as ft

TARGET = 180.0  # °C
SHIFT_STEPS = 60


class Kiln(gym.Env):
    """Stands in for your plant. The burner heats the wall, and the wall heats the air."""

    observation_space = gym.spaces.Box(0, 600, (2,), np.float64)  # the air and the wall, in °C
    action_space = gym.spaces.Discrete(3)
    action_names = ("off", "low", "high")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.air = self.wall = self.np_random.uniform(20, 60)
        self.minutes = 0
        return np.array([self.air, self.wall]), {}

    def step(self, action):
        self.wall += (0, 14, 40)[action] - 0.05 * (self.wall - 20)
        self.air += 0.2 * (self.wall - self.air) + self.np_random.normal(0, 0.3)
        self.minutes += 1
        cost = abs(self.air - TARGET) / 10
        return np.array([self.air, self.wall]), -cost, False, self.minutes == SHIFT_STEPS, {}


def write_log(file: Path, shifts: int, seed: int) -> None:
    """The operator watches only the air, is late now and then, and never dares the high flame."""
    kiln, whims = Kiln(), np.random.default_rng(seed)
    with file.open("w", newline="") as stream:
        log = csv.writer(stream)
        log.writerow(["episode", "air", "wall", "action", "cost", "truncated"])
        for shift in range(shifts):
            (air, wall), _ = kiln.reset(seed=int(whims.integers(2**31)))
            action, over = 1, False
            while not over:
                if whims.random() < 0.4:
                    action = int(air < TARGET)
                observation, reward, _, over, _ = kiln.step(action)
                log.writerow([shift, air, wall, Kiln.action_names[action], -reward, over])
                air, wall = observation


def main(seed: int = 0) -> dict[str, float]:
    write_log(Path("kiln.csv"), shifts=20, seed=seed)

    run = ft.fit("kiln.csv", out="kiln.ft", overwrite=True, seed=seed)
    print(run.summary())
    print("At 170 °C, with the wall at 210 °C:", run.policy({"air": 170, "wall": 210}))
    returns = {"operator": run.episode_log.total.mean()}
    returns["fitted to the log"] = run.evaluate(episodes=10, env=Kiln()).mean_return
    run.close()

    with ft.load("kiln.ft", env=Kiln()) as run:
        run.train(episodes=5)
        returns["after five real shifts"] = run.evaluate(episodes=10).mean_return

    for stage, mean in returns.items():
        print(f"{stage:24}{mean:8.1f}")
    return returns


if __name__ == "__main__":
    main()
