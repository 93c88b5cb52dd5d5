"""Every combination of parts learns, saves and resumes exactly, or is refused before any step.

All refusals are tried, and of the rest a set in which each pair of choices occurs. Compiling a
combination takes seconds, so those with little arithmetic run as plain Python, in a process of
their own. FEWTRIALS_CONTRACT=pairs compiles them too, and FEWTRIALS_CONTRACT=all compiles and tries
every combination.
"""

import functools
import itertools
import os
import re
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from lock import TURNS, VIEWS, lock, probes, right_turn
from toys import action_values

import fewtrials as ft
from fewtrials.agents import AGENTS
from fewtrials.values.catalogue import VALUES

HALF_A_RUN = {"auto": 20, "offline-q": 8}  # episodes
SOLUTION = [right_turn(notch) for notch in range(TURNS)]


class Case(NamedTuple):
    agent: str
    values: str | None
    space: str
    restore: bool
    advice: str | None

    def __str__(self):
        return "-".join(filter(None, [*self[:3], "restore" * self.restore, self.advice]))


def kind_of_values(case):
    return case.values or ("network" if case.agent == "offline-q" else None)


def reasons_to_refuse(case):
    """What the manual rules out, in words that the message must have."""
    reasons = {
        "restores": case.restore and case.agent not in ("auto", "phasewise", "offline-q"),
        "no advice": case.advice and case.agent not in ("auto", "q-learning", "sarsa", "tamer"),
        "'values'": case.agent == "auto" and case.values,
        "network": case.agent == "offline-q" and case.values not in (None, "network"),
        "grid": case.space == "grid" and kind_of_values(case) in ("rbf", "network"),
        "model": case.agent == "td" and case.space in ("factors", "grid", "mixed"),
    }
    return [reason for reason, holds in reasons.items() if holds]


def is_light(case):
    """Whether plain Python is through with it sooner than the compiler."""
    fits_to_many_states = case.advice and case.space not in ("discrete", "factors", "compiled")
    fits_numbers = case.agent == "fitted-q" and case.space in ("numbers", "mixed")
    heavy = case.agent == "auto" or (case.values == "network" and case.agent != "offline-q")
    return not (heavy or fits_to_many_states or fits_numbers)


def pairs_in(*cases):
    return {pair for case in cases for pair in itertools.combinations(enumerate(case), 2)}


def covering(cases, done=()):
    """A few cases, picked greedily, that have all pairs of choices that those done lack."""
    pairs, missing = {case: pairs_in(case) for case in cases}, pairs_in(*cases) - pairs_in(*done)
    picked = []
    while missing:
        picked.append(max(cases, key=lambda case: len(pairs[case] & missing)))
        missing -= pairs[picked[-1]]
    return picked


def cases_to_try():
    allowed = [case for case in CASES if not reasons_to_refuse(case)]
    light = covering(list(filter(is_light, allowed)))
    heavy = covering(allowed, done=light)
    return {None: heavy, "light": light, "pairs": light + heavy, "all": allowed}[SCOPE]


CHOICES = AGENTS, (None, *VALUES), VIEWS, (False, True), (None, "function", "lesson")
CASES = [Case(*choices) for choices in itertools.product(*CHOICES)]
SCOPE = os.environ.get("FEWTRIALS_CONTRACT")


def judge(space):
    return lambda seen, action: float(action == right_turn(VIEWS[space].read(seen)))


@functools.cache
def lesson(space):
    teacher = ft.SimulatedTeacher(judge(space), rate=1, error=0, step_seconds=5.0)
    return ft.train(lock(space), episodes=40, agent="tamer", teacher=teacher)


def functions(case):
    """What a run file cannot hold, and `load` is given again."""
    model = {"model": lock(case.space).unwrapped} if case.agent == "td" else {}
    return model | ({"advice": judge(case.space)} if case.advice == "function" else {})


def settings(case):
    chosen = {"agent": case.agent, "restore": case.restore} | functions(case)
    if case.values:
        chosen["values"] = case.values
    if case.advice == "lesson":
        chosen["advice"] = lesson(case.space)
    if case.agent == "tamer" and not case.advice:
        chosen["practising"] = True  # with nobody to teach it, there is only the reward
    if case.agent == "fitted-q":
        chosen |= {"updates": 1000, "rounds": 10}
    return chosen


def answers(run, case):
    return [run.policy(probe) for probe in probes(case.space)]


def assert_same(run, other, case):
    """The values too, since the policies of two runs that have learned are equal anyway."""
    assert (run.steps, run.episodes) == (other.steps, other.episodes)
    for column in ("parent", "observation", "action", "reward", "terminated", "truncated"):
        np.testing.assert_array_equal(
            getattr(run.step_log, column), getattr(other.step_log, column), column
        )
    assert answers(run, case) == answers(other, case)
    for probe in probes(case.space):
        np.testing.assert_array_equal(action_values(run, probe), action_values(other, probe))


@pytest.mark.parametrize("case", cases_to_try(), ids=str)
def test_a_combination_learns_saves_and_resumes_exactly(case, tmp_path):
    half, file = HALF_A_RUN.get(case.agent, 150), tmp_path / "run.ft"
    unbroken = ft.train(lock(case.space), episodes=2 * half, **settings(case))

    asked = ft.train(lock(case.space), episodes=half, **settings(case))
    asked.save(file)
    loaded = ft.load(file, lock(case.space), out=False, **functions(case))
    assert_same(loaded, asked, case)

    assert_same(asked.train(episodes=half), unbroken, case)
    loaded.train(episodes=half)
    assert_same(loaded, unbroken, case)
    if case.agent != "offline-q":  # the thesis's own learner, which fails there too
        assert answers(unbroken, case) == answers(loaded, case) == SOLUTION


@pytest.mark.skipif(SCOPE is not None, reason="they are among the compiled ones")
def test_so_do_the_light_combinations_as_plain_python():
    test = f"{__file__}::{test_a_combination_learns_saves_and_resumes_exactly.__name__}"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", test],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1", "FEWTRIALS_CONTRACT": "light"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("agent", AGENTS)
def test_any_other_combination_is_refused_with_the_reason_before_any_step(agent, tmp_path):
    for case in (case for case in CASES if case.agent == agent and reasons_to_refuse(case)):
        with pytest.raises(ft.FewtrialsError) as refusal:
            ft.train(lock(case.space), episodes=1, out=tmp_path / "run.ft", **settings(case))
            pytest.fail(f"{case} was accepted")
        assert re.search("|".join(reasons_to_refuse(case)), str(refusal.value)), case
        assert not hasattr(refusal.value, "run"), case  # which any error in training has
        assert not list(tmp_path.iterdir()), case


def test_an_agent_that_has_not_learned_does_not_open_the_lock():
    case = Case("q-learning", None, "discrete", False, None)
    assert answers(ft.train(lock("discrete"), steps=0, **settings(case)), case) != SOLUTION
