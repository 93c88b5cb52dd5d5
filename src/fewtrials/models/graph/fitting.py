"""Turns counts into a belief: real edges, with predicted ones beside them."""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.models.graph.belief import END, FLUKES, Belief, Links, blank_belief, link_all
from fewtrials.models.graph.masks import predict_masks
from fewtrials.models.graph.nearby import nearby_outcomes
from fewtrials.models.graph.outcomes import KINDS, ODD, SHARED, UNSEEN_WEIGHT, predict_outcomes
from fewtrials.models.graph.pooling import pooled_rewards, rule_strength
from fewtrials.models.graph.tally import Counts, totals
from fewtrials.models.graph.trends import reward_trends
from fewtrials.models.graph.views import parts_of, views
from fewtrials.spaces.layout import Layout
from fewtrials.values.index import add_all, find_all, state_index, with_room

# Every state of a space is predicted if it has this few, or this many times those that were seen.
SMALL_SPACE = 1024
SPACE_PER_SEEN = 8
LEAST_SHARE = 0.01  # of a pair's weight, for a predicted edge to be kept
ODD_CHANCE = 1e-6  # of any one outcome that no rule foresaw
SMALL_WORLD = 3.0  # more flukes among few pairs, as bad luck may be what keeps them few
FRONTIER = 2.0  # how much it counts as a find to learn which of several outcomes a pair has
BUSY = 0.1  # how much an exception counts as a find if the action does something already
KNOWN_KINDS = 0.03  # how much it counts if a familiar outcome comes where it was not expected


class Predicted(NamedTuple):
    """Edges between states."""

    source: Integers
    action: Integers
    target: Integers
    ends: Flags
    chance: Floats
    group: Integers  # its leaf and kind
    jumps: Flags


def fit_belief(counts: Counts, layout: Layout, shares: bool, splits: bool) -> tuple[Belief, Links]:
    """There must be at least one step. `shares` lets an action's outcomes carry over to other
    states, and `splits` lets that depend on parts of the state.
    """
    fit = _Fit(counts, layout, shares, splits)
    predicted = fit.predict()
    links = fit.links(predicted)
    pairs = np.count_nonzero(fit.tries)
    fluke = min(1.0, (FLUKES + SMALL_WORLD / pairs) / pairs)
    belief = blank_belief(fit.states, fit.actions, len(links.source), fluke)
    link_all(belief, links)
    fit.describe(belief, predicted)
    return belief, links


class _Fit:
    def __init__(self, counts: Counts, layout: Layout, shares: bool, splits: bool) -> None:
        self.counts, self.layout, self.actions = counts, layout, counts.allowed.shape[1]
        self.seen = len(counts.keys)
        known = np.vstack([counts.keys, _whole_space(layout, self.seen)]) if shares else counts.keys
        self.states = with_room(state_index(layout.width), len(known))
        add_all(self.states, known)
        self.keys = keys = self.states.keys[: self.states.size[0]]
        self.final = self._padded(counts.final, len(keys))
        parts = parts_of(keys, counts, layout)[: None if shares and splits else 0]
        viewed = views(parts)
        self.outcomes = outcomes = predict_outcomes(counts, viewed, KINDS if shares else SHARED)
        self.allowed, self.opening = predict_masks(counts, viewed)
        self.allowed[self.final] = False
        self.tries = self._by_pair(counts.visits)
        self.nearby = nearby_outcomes(counts, outcomes, shares)
        self.group = outcomes.leaf[counts.source, counts.action] * KINDS + outcomes.kind
        self._pool_chances()
        self._pool_rewards(parts)

    def _pool_chances(self) -> None:
        counts, outcomes = self.counts, self.outcomes
        chance = np.where(outcomes.kind == ODD, ODD_CHANCE, outcomes.chance.ravel()[self.group])
        chance += self.nearby.chance[self.nearby.way, counts.action]
        tried, untried = rule_strength(counts, chance)
        self.strength = np.full(self.tries.shape, untried)
        self.strength[counts.source, counts.action] = tried
        self.trust = self.allowed * self.strength / (self.strength + self.tries)

    def _pool_rewards(self, parts: Integers) -> None:
        """What is pooled is the reward less its trend."""
        counts, outcomes = self.counts, self.outcomes
        group, lasting = self._reward_group(self.group, counts.target), ~self.final[counts.target]
        self.trend = reward_trends(counts, parts, group)
        self.lift = self.trend[counts.source, counts.action] * lasting
        levelled = counts._replace(reward=counts.reward - self.lift)
        self.rewards = pooled_rewards(levelled, group, outcomes.chance.size + self.seen)

    def predict(self) -> Predicted:
        outcomes, layout, trust = self.outcomes, self.layout, self.trust
        source, action = np.nonzero(trust >= LEAST_SHARE)
        leaf = outcomes.leaf[source, action]
        likely = outcomes.chance[leaf, SHARED:] * trust[source, action, None] >= LEAST_SHARE
        row, kind = np.nonzero(likely)
        source, action, leaf, kind = source[row], action[row], leaf[row], kind + SHARED
        keys = (
            self.keys[source] * ~outcomes.jumps[action, kind, None] + outcomes.change[action, kind]
        )
        target = find_all(self.states, keys)
        # Sums of fractions are inexact, so they lead only to states that were seen.
        inside = ((layout.low <= keys) & (keys <= layout.high)).all(axis=1) & layout.discrete
        new = inside & (target < 0)
        self.states = with_room(self.states, int(new.sum()))
        target[new] = add_all(self.states, keys[new])
        self.final = self._padded(self.final, int(self.states.size[0]))
        ends = outcomes.ends[action, kind] | self.final[target]
        chance, jumps = outcomes.chance[leaf, kind], outcomes.jumps[action, kind]
        columns = source, action, target, ends, chance, leaf * KINDS + kind, jumps
        return Predicted._make(column[target >= 0] for column in columns)

    def links(self, predicted: Predicted) -> Links:
        counts, rewards = self.counts, self.rewards
        predicted = Predicted._make(map(np.append, predicted, self._borrowed()))
        # A pair whose reward is unusual keeps that offset for outcomes that it has not had yet.
        offset = (rewards.mean - rewards.usual[self.group]) * ~self.final[counts.target]
        offset = self._by_pair(counts.visits * offset) / self.tries.clip(1) + self.trend
        guess = rewards.usual[self._reward_group(predicted.group, predicted.target)]
        guess += offset[predicted.source, predicted.action] * ~self.final[predicted.target]
        weight = predicted.chance * self.strength[predicted.source, predicted.action]

        real = counts.source, counts.action, counts.target, counts.ends, counts.visits
        source, action, target, ends, weight, reward = map(
            np.append, (*real, rewards.mean + self.lift), (*predicted[:4], weight, guess)
        )
        name = ((source * self.actions + action) * len(self.final) + target) * 2 + ends
        _, first, edge = np.unique(name, return_index=True, return_inverse=True)
        starts = np.flatnonzero(counts.starts)
        none = np.zeros(len(starts), np.int64)
        return Links(
            np.append(none + END, source[first] + 1),
            np.append(none, action[first]),
            np.append(starts + 1, np.where(ends, END, target + 1)[first]),
            np.append(counts.starts[starts], np.bincount(edge, weight)),
            np.append(none, reward[first]),
        )

    def describe(self, belief: Belief, predicted: Predicted) -> None:
        counts, nodes, fitted = self.counts, belief.nodes, slice(1, len(self.keys) + 1)
        nodes.allowed[1:], nodes.doubt[1:], nodes.wonder[1:] = True, 1.0, 1.0
        nodes.allowed[fitted], nodes.tries[fitted] = self.allowed, self.tries
        nodes.strength[fitted] = self.strength
        nodes.doubt[fitted], nodes.wonder[fitted] = self._doubts(predicted)
        variance = self._by_pair(counts.visits**2 * self.rewards.variance)
        nodes.noise[fitted] = variance / self.tries.clip(1) ** 2 * (self.tries + 1)
        # Or a noisy reward would always seem to need another try more than an unknown one.
        nodes.noise[fitted][self.tries == 0] = nodes.noise.max()
        nodes.seen[1 : self.seen + 1] = True
        nodes.hazard[1:] = self._hazard(predicted)
        nodes.hazard[fitted] += self.opening
        nodes.hazard[nodes.seen] = 0.0

    def _borrowed(self) -> Predicted:
        """Edges for the outcomes that other actions had in the same state."""
        nearby = self.nearby
        way, action = np.nonzero(nearby.chance * self.trust[nearby.source] >= LEAST_SHARE)
        source, target, ends = nearby.source[way], nearby.target[way], nearby.ends[way]
        chance, group = nearby.chance[way, action], self.outcomes.leaf[source, action] * KINDS + ODD
        return Predicted(source, action, target, ends, chance, group, np.zeros_like(ends))

    def _doubts(self, predicted: Predicted) -> tuple[Floats, Floats]:
        """The chances that the rules are wrong, and that an outcome is of a new kind."""
        outcomes, leaf, untried = self.outcomes, self.outcomes.leaf, self.tries == 0
        shared = outcomes.chance[:, SHARED:]
        oddness = self.rewards.oddness[: outcomes.chance.size].reshape(-1, KINDS)[:, SHARED:]
        odd = (outcomes.chance[:, ODD] + (shared * oddness).sum(axis=1))[leaf]
        pair = predicted.source * self.actions + predicted.action
        possible = np.bincount(pair, predicted.chance, leaf.size).reshape(leaf.shape)
        odd += untried * (shared.sum(axis=1)[leaf] - possible)
        # Where outcomes are certain, a rule that names several has all but one of them wrong.
        mixed = (shared.sum(axis=1) ** 2 - (shared**2).sum(axis=1))[leaf]
        doubt = odd + (1 - outcomes.chance.sum(axis=1))[leaf] + outcomes.exception
        mixed = untried * mixed / (1 + self.strength) ** 2
        doubt += mixed
        # An exception to "nothing happens" opens a way. Other exceptions mostly close one.
        stays = (predicted.target == predicted.source) & ~predicted.ends
        idle = np.bincount(pair, predicted.chance * stays, leaf.size).reshape(leaf.shape)
        unseen = UNSEEN_WEIGHT / (np.count_nonzero(self.tries, axis=0) + UNSEEN_WEIGHT)
        wonder = odd + (unseen + outcomes.exception) * (idle + BUSY) + KNOWN_KINDS * doubt
        # Only the try itself can tell whether it opens the way to a state that was never seen.
        beyond = totals(pair, predicted.chance * (predicted.target >= self.seen), leaf.size)
        wonder += FRONTIER * mixed**2 * beyond.reshape(leaf.shape)
        # A step that throws the agent back hides what lies that way.
        thrown = np.bincount(pair, predicted.chance * predicted.jumps, leaf.size)
        wonder += untried * thrown.reshape(leaf.shape) / (1 + self.strength)
        return doubt.clip(0, 1), wonder.clip(0, 1)

    def _hazard(self, predicted: Predicted) -> Floats:
        """For each state: how often the outcomes that lead there found an ending elsewhere."""
        size, states = self.outcomes.chance.size, len(self.final)
        endings = np.bincount(self.group, self.final[self.counts.target], size)
        rate = endings / (np.bincount(self.group, minlength=size) + 1)
        ways = np.bincount(predicted.target, predicted.chance, states).clip(LEAST_SHARE)
        ending = totals(predicted.target, predicted.chance * rate[predicted.group], states)
        return np.asarray(ending / ways)

    def _reward_group(self, group: Integers, target: Integers) -> Integers:
        """The reward for entering a final state belongs to that state."""
        return np.where(self.final[target], self.outcomes.chance.size + target, group)

    def _by_pair(self, values: Floats) -> Floats:
        sums = totals(self.counts.pair, values, len(self.keys) * self.actions)
        return sums.reshape(-1, self.actions)

    @staticmethod
    def _padded(flags: Flags, size: int) -> Flags:
        return np.append(flags, np.zeros(size - len(flags), np.bool_))


def _whole_space(layout: Layout, seen: int) -> Floats:
    sizes = (layout.high - layout.low + 1).tolist()
    if not layout.discrete or math.prod(sizes) > max(SMALL_SPACE, SPACE_PER_SEEN * seen):
        return np.zeros((0, layout.width))
    steps = np.cumprod([1, *sizes])
    return np.asarray(np.arange(steps[-1])[:, None] // steps[:-1] % sizes + layout.low)
