"""Learns Ĥ by regression: on each step's label as in Knox's code, or on each press."""

from typing import NamedTuple

import numpy as np

from fewtrials.advice.lesson import EXECUTED, Credits
from fewtrials.advice.opinion import Attention
from fewtrials.arrays import Floats, Integers, cell, enlarged
from fewtrials.jit import compiled, kernel, routine
from fewtrials.memory.record import Record
from fewtrials.memory.steps import Steps
from fewtrials.randomness import Random, stream
from fewtrials.values.contract import Values


@compiled
class Labels(NamedTuple):
    """A step's label is the sum of press × credit. Steps that got no feedback have none."""

    row: Integers
    action: Integers
    value: Floats
    size: Integers
    places: Integers  # for each step, the number of its label plus one, or 0
    random: Random

    def add(self, row: int, action: int, value: float) -> int:
        """Returns the new label's number."""
        number = int(self.size[0])
        self.row[number], self.action[number], self.value[number] = row, action, value
        self.size[0] += 1
        return number

    def revise(self, row: int, action: int, change: float) -> int:
        if not self.places[row]:
            self.places[row] = self.add(row, action, 0.0) + 1
        self.value[self.places[row] - 1] += change
        return int(self.places[row] - 1)

    def teach(self, values: Values, observations: Floats, number: int) -> None:
        values.encode(observations[self.row[number]], 0)
        action = self.action[number]
        values.nudge(0, action, self.value[number] - values.value(0, action))

    def draw(self, size: int) -> int:
        """A number below `size`. Half of the draws favour the latest, which had fewest replays."""
        if self.random.uniform() < 0.5:
            return self.random.below(size)
        return max(0, size - int((size + 1.0) ** self.random.uniform()))

    def with_room(self, labels: int, steps: int) -> "Labels":
        grown = self
        if (needed := int(self.size[0]) + labels) > len(self.row):
            row, action, value = (
                enlarged(part, 2 * needed) for part in (self.row, self.action, self.value)
            )
            grown = grown._replace(row=row, action=action, value=value)
        if steps > len(self.places):
            grown = grown._replace(places=enlarged(self.places, 2 * steps))
        return grown


def no_labels(seed: int) -> Labels:
    row, action, places = (np.zeros(0, np.int64) for _ in range(3))
    return Labels(row, action, np.zeros(0), cell(0), places, stream(seed, "labels"))


@kernel
def continues(credits: Credits, entry: int) -> bool:
    """Whether this credit shares a press with the one before. A demonstration's stand alone."""
    if not 0 < entry < len(credits.row):
        return False
    shared = credits.press[entry] == credits.press[entry - 1]
    return bool(shared and credits.action[entry] == EXECUTED)


@kernel
def encode_credit(values: Values, steps: Steps, credits: Credits, entry: int) -> int:
    """Encode the credit's state, and return its action."""
    row, action = credits.row[entry], credits.action[entry]
    values.encode(steps.observation[row], 0)
    return int(steps.action[row] if action == EXECUTED else action)


@kernel
def explain(values: Values, steps: Steps, credits: Credits, member: int) -> None:
    """Move Σ credit × Ĥ towards the press that this credit is part of.

    A step then gets no blame that another one in the same window is known to deserve.
    """
    first, stop = member, member + 1
    while continues(credits, first):
        first -= 1
    while continues(credits, stop):
        stop += 1
    expected, total = 0.0, 0.0
    for entry in range(first, stop):
        action = encode_credit(values, steps, credits, entry)
        expected += credits.share[entry] * values.value(0, action)
        total += credits.share[entry]
    error = credits.value[member] - expected / total
    for entry in range(first, stop):
        values.nudge(0, encode_credit(values, steps, credits, entry), credits.share[entry] * error)


@routine
def learn(
    values: Values,
    attention: Attention,
    labels: Labels,
    credits: Credits,
    record: Record,
    first: int,
    passes: int,
    by_press: bool,
) -> None:
    """Learn the credits from `first` on. Each costs the same however long the lesson is.

    Ĥ depends on the credits and their order alone, so it can be learned again without one press.
    """
    steps = record.steps
    for entry in range(first, len(credits.row)):
        row, change = credits.row[entry], credits.share[entry] * credits.value[entry]
        if credits.action[entry] == EXECUTED:
            number = labels.revise(row, steps.action[row], change)
        else:
            number = labels.add(row, credits.action[entry], change)
        unfinished = by_press and continues(credits, entry + 1)
        for left in range(0 if unfinished else passes, 0, -1):  # the last is on what is new
            if by_press:
                explain(values, steps, credits, labels.draw(entry + 1) if left > 1 else entry)
            else:
                chosen = labels.draw(labels.size[0]) if left > 1 else number
                labels.teach(values, steps.observation, chosen)
        earlier = record.episodes.steps[steps.episode[row] - 1] if steps.episode[row] else 0
        attention.attend(steps.observation[row], earlier + steps.depth[row], credits.share[entry])
