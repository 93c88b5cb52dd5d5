"""An environment that notes each step outside the run, for `faults.py` to compare with."""

import os
import time
from pathlib import Path

import gymnasium as gym
import numpy as np


class Witnessed(gym.Wrapper):
    def __init__(self, task, delay=0.0, diary=os.devnull):
        super().__init__(gym.make(task))
        self.delay, self.diary = delay, os.open(diary, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def step(self, action):
        if self.delay:
            time.sleep(self.delay)
        answer = self.env.step(action)
        os.write(self.diary, np.array([time.monotonic(), action, answer[1]]).tobytes())
        return answer

    def close(self):
        os.close(self.diary)
        super().close()


def read_diary(diary):
    """The time, action and reward of each step."""
    content = Path(diary).read_bytes()
    return np.frombuffer(content[: len(content) // 24 * 24]).reshape(-1, 3).T
