"""Source files of users' environments, for studies to name."""

# One choice an episode: the second arm pays PRIZE more, on average.
BANDIT = """
import gymnasium as gym
from prizes import PRIZE

class Bandit(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self, fragile=False, on_reset=lambda: None):
        self.fragile, self.on_reset = fragile, on_reset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.on_reset()
        return 0, {}

    def step(self, action):
        if self.fragile:
            raise RuntimeError("the rig is on fire")
        return 0, 1 + PRIZE * action + self.np_random.uniform(-0.1, 0.1), True, False, {}

def second_arm(observation, action):
    return float(action)
"""


def write_bandit(folder, prize=1, more=""):
    folder.mkdir(exist_ok=True)
    (folder / "bandit.py").write_text(BANDIT + more)
    (folder / "prizes.py").write_text(f"PRIZE = {prize}\n")
