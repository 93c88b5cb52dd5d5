"""Logs for tests, and what to compare them with."""

import csv

import gymnasium as gym
import numpy as np

HEADER = ["state", "action", "reward", "next_state", "terminated", "truncated"]


def random_steps(env, steps, seed=0):
    """(state, action, reward, next state, terminated, truncated) for each random step."""
    env = gym.make(env) if isinstance(env, str) else env
    draws, rows = np.random.default_rng(seed), []
    state, _ = env.reset(seed=seed)
    for _ in range(steps):
        action = int(draws.integers(env.action_space.n))
        following, reward, terminated, truncated, _ = env.step(action)
        rows.append((state, action, float(reward), following, terminated, truncated))
        state = env.reset()[0] if terminated or truncated else following
    return rows


def as_table(rows, header=HEADER):
    return [dict(zip(header, row, strict=True)) for row in rows]


def write_csv(path, rows, header=HEADER):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def counted_values(rows, discount, sweeps=1500):
    """Q for each tried pair, by plain value iteration on the steps themselves."""
    outcomes = {}
    for state, action, reward, following, terminated, _ in rows:
        seen = outcomes.setdefault((state, action), {})
        key = reward, None if terminated else following
        seen[key] = seen.get(key, 0) + 1
    best, values = {}, {}
    for _ in range(sweeps):
        for pair, seen in outcomes.items():
            total = sum(n * (r + discount * best.get(then, 0)) for (r, then), n in seen.items())
            values[pair] = total / sum(seen.values())
        best = {}
        for (state, _), value in values.items():
            best[state] = max(value, best.get(state, value))
    return values, best


def differences(first, second):
    """The names of the columns in which two runs' steps or episodes differ."""
    tables = (first.step_log, second.step_log), (first.episode_log, second.episode_log)
    return [
        name
        for ours, theirs in tables
        for name, one, other in zip(ours._fields, ours, theirs, strict=True)
        if not np.array_equal(one, other)
    ]
