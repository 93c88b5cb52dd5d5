"""A simulated teacher shows how to berth a ferry. Then the agent finds a quicker way by reward.

    python examples/taught_agent.py

To teach by hand, call `run.feedback(+1)` from a button, or use `fewtrials teach`.
"""

import gymnasium as gym
import numpy as np

import fewtrials as ft

ASTERN, DRIFT, AHEAD = range(3)


class Ferry(gym.Env):
    """Each step costs 1, until the ferry touches the quay. Touching it too fast costs 100."""

    observation_space = gym.spaces.Box(np.array([-5, -5]), np.array([150, 5]), dtype=np.float64)
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.distance, self.speed = self.np_random.uniform(60, 100), 0.0
        return np.array([self.distance, self.speed]), {}

    def step(self, action):
        self.speed += 0.25 * (action - DRIFT) - 0.05 * self.speed
        self.distance -= self.speed
        arrived = self.distance <= 0
        reward = -100.0 if arrived and self.speed > 1.5 else -1.0
        return np.array([self.distance, self.speed]), reward, arrived, False, {}


def make_ferry() -> gym.Env:
    return gym.wrappers.TimeLimit(Ferry(), max_episode_steps=150)


def careful(observation: np.ndarray) -> int:
    """What the teacher would do: creep all the way. That is safe, and slow."""
    _, speed = observation
    return AHEAD if speed < 1 else DRIFT


def main(seed: int = 0) -> dict[str, float]:
    # It judges most steps, a little late, and one judgement in ten is wrong.
    teacher = ft.SimulatedTeacher(careful, rate=0.8, step_seconds=1.0)
    run = ft.train(make_ferry, episodes=1, teacher=teacher, seed=seed)
    returns = {f"first trip, with {len(run.presses)} presses": run.episode_log.total[0]}

    # Left alone, it finds out how fast is too fast by trying. On a real ferry, give it `forbid=`.
    run.teaching = False
    run.train(episodes=7)
    returns["policy after 7 trips alone"] = run.evaluate(episodes=20).mean_return

    print("Returns in training:", run.episode_log.total)
    for stage, mean in returns.items():
        print(f"{stage:32}{mean:8.1f}")
    return returns


if __name__ == "__main__":
    main()
