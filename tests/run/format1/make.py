"""Makes the run files of format 1 beside this script: python tests/run/format1/make.py

They stand for files that users hold. Once a version is released, do not make them again: if a
test cannot open one, teach the reader the old form, or raise the format.
"""

import contextlib
import json
import tempfile
from pathlib import Path

import numpy as np

import fewtrials as ft

FOLDER = Path(__file__).resolve().parent
LAKE, CAR, MAZE = "FrozenLake-v1", "MountainCar-v0", "fewtrials/Maze7x7-v0"
STEPS = 60
TRAINED = {
    "auto-discrete": (LAKE, {}),
    "auto-numeric": (CAR, {}),
    "q-learning-table": (LAKE, {"agent": "q-learning", "initial_value": 1}),
    "sarsa-tiles": (CAR, {"agent": "sarsa"}),
    "sarsa-rbf": (CAR, {"agent": "sarsa", "values": "rbf"}),
    "sarsa-network": (CAR, {"agent": "sarsa", "values": "network", "hidden": (4,)}),
    "td": (MAZE, {"agent": "td"}),
    "phasewise": (MAZE, {"agent": "phasewise", "restore": True}),
    "offline-q": (MAZE, {"agent": "offline-q"}),
    "tamer": (LAKE, {"agent": "tamer"}),
}


def runs():
    made = {name: ft.train(env, STEPS, **settings) for name, (env, settings) in TRAINED.items()}
    for step in range(0, STEPS, 6):
        made["tamer"].feedback(step % 12 - 3, step=step)
    made["tamer"].save("lesson.ft")
    made["sarsa-advised"] = ft.train(LAKE, STEPS, agent="sarsa", advice="lesson.ft")
    made["q-learning-table"].export("log.csv")
    made["fitted-q"] = ft.fit("log.csv")
    return made


def facts(run):
    """What a run must still say when it is opened."""
    steps, decode = run.step_log, run.parts.sensor.decode
    return {
        "actions": "".join(map(str, steps.action)),
        "rewards": round(float(steps.reward.sum()), 9),
        "presses": len(run.presses),
        "policy": "".join(str(np.asarray(run.policy(decode(row)))) for row in steps.observation),
    }


if __name__ == "__main__":
    expected = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name, run in runs().items():
            expected[name] = facts(run)
            run.save(FOLDER / f"{name}.ft", overwrite=True)
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
