"""Built-in tasks. Registering them with Gymnasium imports none of them."""

import gymnasium as gym

_TASKS = {  # the class, the time limit and further settings
    "Maze-v0": ("maze:MazeEnv", None, {}),
    "Maze7x7-v0": ("maze:MazeEnv", None, {"size": 7, "penalty": 0.5}),
    "MountainCar-v0": ("mountain_car:MountainCarEnv", 200, {}),
    "KnoxMountainCar-v0": ("mountain_car:KnoxMountainCarEnv", 500, {}),
    "CartPole-v0": ("cart_pole:CartPoleEnv", 500, {}),
    "DeepSea-v0": ("deep_sea:DeepSeaEnv", None, {}),
}


def register() -> None:
    for name, (place, limit, settings) in _TASKS.items():
        if f"fewtrials/{name}" not in gym.registry:
            entry_point = f"fewtrials.tasks.{place}"
            gym.register(f"fewtrials/{name}", entry_point, max_episode_steps=limit, kwargs=settings)
