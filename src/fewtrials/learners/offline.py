"""Offline Q-learning as Frommberger wrote it (2001, chapter 4), with the variants that he names."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.exploration.digests import Pairs
from fewtrials.exploration.greedy import best_value
from fewtrials.exploration.path import BOUNDARY, GOAL, UNFINISHED, Path
from fewtrials.jit import compiled, routine
from fewtrials.jit.outline import out_of_line
from fewtrials.learners import archive as stored
from fewtrials.learners.archive import DUE, LEADS_TO_GOAL, LIVES, TRAJECTORIES, Archive
from fewtrials.memory.steps import Step
from fewtrials.randomness import Random
from fewtrials.settings import setting
from fewtrials.values.network.layers import Singles
from fewtrials.values.network.values import NetworkValues

BOUNDARIES = ("runs", "pairs", "expiring", "ignored")
RUNS, PAIRS, EXPIRING, IGNORED = range(4)
FOREVER = 2**31 - 1
MEMORY = 0.99  # of the running means of outputs and of success
DROP = 0.8  # success has dropped when it is below this share of its best
HERE, NEXT = 0, 1  # slots of the values

# Entries of Offline.counts and of Offline.means.
RUN_COUNT, REPLAYS, UPDATES = range(3)
OUTPUT, SUCCESS, BEST_SUCCESS = range(3)


@dataclass(frozen=True)
class ReplaySettings:
    replay_every: int = setting(1, "Runs between two replays (4.3.2.1).", least=1)
    passes: int = setting(1, "Walks through all trees in one replay.", least=1, most=10**4)
    reinitialise_every: int | None = setting(
        None, "Replays after which the network starts anew (4.3.2.1).", least=1
    )
    boundary: str = setting(
        "runs",
        "Of a failed run, replay all, only its last pair, all for a while, or nothing (4.3.3).",
        choices=BOUNDARIES,
    )
    boundary_replays: int = setting(5, "Passes before a failed run expires.", least=1, most=10**9)
    alongside: bool = setting(False, "Replay by running the system again, in real steps (4.2.2).")
    repeats: int = setting(
        0, "Repeat each relevant trajectory so often, and drop outliers (4.2.2).", least=0, most=16
    )
    select: bool = setting(
        False, "Cut loops, and keep each start's best run and one run for each crash (4.4)."
    )
    saturation: float | None = setting(
        None, "Skip failed runs while the mean output is above this (4.4).", least=0, most=1
    )
    supplement: bool = setting(False, "Learn online, and replay only when success drops (4.4).")
    bootstrap_boundary: bool = setting(
        True, "Add the network's value of the boundary state to the penalty, as Algorithm 7 does."
    )
    distinct: bool = setting(False, "Replay each state and action only once in a pass.")
    tried_only: bool = setting(False, "Take the best next value only over stored actions.")


class Variant(NamedTuple):
    """`ReplaySettings` for compiled code, with 0 or infinity for None.

    Flags are integers, because each combination of bools would be compiled anew.
    """

    discount: float
    replay_every: int
    passes: int
    reinitialise_every: int
    boundary: int
    boundary_replays: int
    alongside: int
    repeats: int
    select: int
    saturation: float
    supplement: int
    bootstrap_boundary: int
    distinct: int
    tried_only: int


def variant(settings: ReplaySettings, discount: float) -> Variant:
    flags = {name: int(flag) for name, flag in vars(settings).items() if type(flag) is bool}
    changed = flags | {
        "discount": discount,
        "reinitialise_every": settings.reinitialise_every or 0,
        "boundary": BOUNDARIES.index(settings.boundary),
        "saturation": math.inf if settings.saturation is None else settings.saturation,
    }
    return Variant._make((vars(settings) | changed)[name] for name in Variant._fields)


@compiled
class Offline(NamedTuple):
    """A `Review`."""

    archive: Archive
    variant: Variant
    archived: Pairs
    replayed: Pairs  # in this pass
    first_weights: Singles
    random: Random
    counts: Integers
    means: Floats
    scores: Floats

    def learn(self, values: NetworkValues, path: Path, ends_run: bool) -> bool:
        if path.scripted[0]:
            _learn_from_script(self, values, path)
        elif path.ending[0] != UNFINISHED:
            _file(self, path)
            if ends_run and _is_time(self):
                _replay(self, values, path)
        return bool(self.archive.tallies[self.archive.root_at(path, 0), DUE])

    def write_script(self, path: Path) -> None:
        stored.write_due(self.archive, path)

    def watch(self, which: int, sample: float) -> None:
        self.means[which] = MEMORY * self.means[which] + (1 - MEMORY) * sample


@routine
def _file(offline: Offline, path: Path) -> None:
    """Algorithm 5, and what sections 4.3.3 and 4.4 make of it."""
    out_of_line()
    archive, chosen, ending = offline.archive, offline.variant, path.ending[0]
    offline.watch(SUCCESS, ending == GOAL)
    if not path.is_terminal() or (ending == BOUNDARY and chosen.boundary == IGNORED):
        return
    depths = np.arange(path.depth[0])
    if chosen.select:
        depths = stored.without_loops(archive.digests, path)
        if not _is_worth_keeping(offline, path, depths):
            return
    if ending == GOAL:
        stored.mark(archive, path, depths, LEADS_TO_GOAL, 1, chosen.repeats)
    else:
        depths = depths[-1:] if chosen.boundary == PAIRS else depths
        lives = chosen.boundary_replays if chosen.boundary == EXPIRING else FOREVER
        stored.mark(archive, path, depths, LIVES, lives, chosen.repeats)
    for depth in depths:
        offline.archived.add(archive.digests.of(path.observations[depth]), path.actions[depth])


@routine
def _is_worth_keeping(offline: Offline, path: Path, depths: Integers) -> bool:
    """A new crash is, and so is a better way to the goal, which replaces the earlier one."""
    archive, total = offline.archive, 0.0
    if path.ending[0] == BOUNDARY:
        state = archive.digests.of(path.observations[depths[-1]])
        return not offline.archived.holds(state, path.actions[depths[-1]])
    for depth in depths:
        total += path.rewards[depth]
    root = archive.root_at(path, 0)
    if total <= archive.best[root]:
        return False
    for edge in stored.relevant_edges(archive, root, root):
        archive.tallies[edge[1], LEADS_TO_GOAL] = 0
    archive.best[root] = total
    return True


@routine
def _is_time(offline: Offline) -> bool:
    means = offline.means
    offline.counts[RUN_COUNT] += 1
    means[BEST_SUCCESS] = max(means[BEST_SUCCESS], means[SUCCESS])
    is_needed = not offline.variant.supplement or means[SUCCESS] < DROP * means[BEST_SUCCESS]
    return bool(is_needed and offline.counts[RUN_COUNT] % offline.variant.replay_every == 0)


@routine
def _replay(offline: Offline, values: NetworkValues, path: Path) -> None:
    out_of_line()
    archive, chosen, replays = offline.archive, offline.variant, offline.counts[REPLAYS]
    if chosen.reinitialise_every and replays and replays % chosen.reinitialise_every == 0:
        # The first weights are symmetric about 0, so new signs make a new random network.
        for weight, first in enumerate(offline.first_weights):
            values.network.weights[weight] = first if offline.random.below(2) else -first
    offline.counts[REPLAYS] += 1
    if chosen.alongside:  # the system stands at one start only, so that tree is replayed
        root = archive.root_at(path, 0)
        for edge in stored.relevant_edges(archive, root, root):
            archive.tallies[edge[1], LIVES] = max(0, archive.tallies[edge[1], LIVES] - 1)
            for node in edge:
                archive.tallies[node, DUE] = chosen.passes * archive.tallies[node, TRAJECTORIES]
    else:
        for _ in range(chosen.passes):
            _pass_through(offline, values, len(path.observations[0]))


@routine
def _pass_through(offline: Offline, values: NetworkValues, width: int) -> None:
    """Algorithm 6, for every tree."""
    out_of_line()
    archive, chosen, tallies = offline.archive, offline.variant, offline.archive.tallies
    origin, state, mask = np.empty(width), np.empty(width), np.empty(len(offline.scores), np.bool_)
    offline.replayed.bits.fill(0)
    for edge in stored.relevant_edges(archive, 1, len(archive.forest.starts)):
        node, action = edge[1], int(archive.forest.action[edge[1]])
        archive.typical(edge[0], origin, mask)
        reward, ending = archive.typical(node, state, mask)
        tallies[node, LIVES] = max(0, tallies[node, LIVES] - 1)
        if offline.means[OUTPUT] > chosen.saturation and not tallies[node, LEADS_TO_GOAL]:
            continue
        if not chosen.distinct or offline.replayed.add(archive.digests.of(origin), action):
            step = Step(action, reward, state, mask, ending >= GOAL, False)
            _update(offline, values, origin, step, ending)


@routine
def _learn_from_script(offline: Offline, values: NetworkValues, path: Path) -> None:
    out_of_line()
    stored.sample_again(offline.archive, path)
    for depth in range(path.depth[0] if offline.variant.alongside else 0):
        ending = path.ending[0] if depth + 1 == path.depth[0] else UNFINISHED
        after = path.observations[depth + 1], path.masks[depth + 1]
        step = Step(path.actions[depth], path.rewards[depth], *after, ending >= GOAL, False)
        _update(offline, values, path.observations[depth], step, ending)


@routine
def _update(
    offline: Offline, values: NetworkValues, origin: Floats, step: Step, ending: int
) -> None:
    """Algorithm 7, lines 1 to 11."""
    out_of_line()
    future = 0.0
    if not step.terminated or (ending == BOUNDARY and offline.variant.bootstrap_boundary):
        values.encode(step.next_observation, NEXT)
        values.evaluate(NEXT, offline.scores)
        future = _best_score(offline, step.next_observation, step.next_mask)
    values.encode(origin, HERE)
    value = values.value(HERE, step.action)
    values.nudge(HERE, step.action, step.reward + offline.variant.discount * future - value)
    offline.watch(OUTPUT, (value - values.initial) / values.span)
    offline.counts[UPDATES] += 1


@routine
def _best_score(offline: Offline, observation: Floats, mask: Flags) -> float:
    best = -math.inf
    if offline.variant.tried_only:
        state = offline.archive.digests.of(observation)
        for action in range(len(mask)):
            if mask[action] and offline.archived.holds(state, action):
                best = max(best, offline.scores[action])
    return best if best > -math.inf else best_value(offline.scores, mask)
