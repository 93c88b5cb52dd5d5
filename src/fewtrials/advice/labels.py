"""Learns Ĥ from credited presses by regression (Knox and Stone, 2009)."""

from typing import NamedTuple

import numpy as np

from fewtrials.advice.lesson import EXECUTED, Credits
from fewtrials.advice.opinion import Attention
from fewtrials.arrays import Floats, Integers, cell, enlarged
from fewtrials.jit import compiled, routine
from fewtrials.memory.record import Record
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

    def draw(self) -> int:
        """Half of the draws favour recent labels, which have been replayed least."""
        size = int(self.size[0])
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


@routine
def learn(
    values: Values,
    attention: Attention,
    labels: Labels,
    credits: Credits,
    record: Record,
    passes: int,
) -> None:
    """Each credit costs the same however long the lesson is.

    Ĥ depends on the credits and their order alone, so it can be learned again without one press.
    """
    steps = record.steps
    for entry in range(len(credits.row)):
        row, change = credits.row[entry], credits.share[entry] * credits.value[entry]
        if credits.action[entry] == EXECUTED:
            number = labels.revise(row, steps.action[row], change)
        else:
            number = labels.add(row, credits.action[entry], change)
        for replay in range(passes):
            chosen = labels.draw() if replay < passes - 1 else number
            labels.teach(values, steps.observation, chosen)
        earlier = record.episodes.steps[steps.episode[row] - 1] if steps.episode[row] else 0
        attention.attend(steps.observation[row], earlier + steps.depth[row])
