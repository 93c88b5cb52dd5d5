"""Saved states of a simulation, for the compiled loop."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats, Integers
from fewtrials.engine.contracts import DROP, SAVE
from fewtrials.jit import compiled
from fewtrials.memory.record import Record, copy_into
from fewtrials.tasks.simulation import Simulation

COMPILED_SLOTS = 8
EMPTY = -1


@compiled
class SimulationSlots(NamedTuple):
    """The task's generator is not saved. It runs on, which gives each branch fresh noise."""

    states: Floats
    parents: Integers
    depths: Integers  # or EMPTY
    totals: Floats

    def obey(self, task: Simulation, record: Record, slot: int, request: int) -> None:
        if slot >= len(self.depths):
            raise IndexError("A compiled actor has only COMPILED_SLOTS slots.")
        if request == SAVE:
            copy_into(self.states[slot], task.state)
            self.parents[slot], self.depths[slot], self.totals[slot] = record.place()
        elif request == DROP:
            self.depths[slot] = EMPTY
        elif self.depths[slot] == EMPTY:
            raise LookupError("The actor asked to restore an empty slot.")
        else:
            record.cut()
            copy_into(task.state, self.states[slot])
            task.elapsed[0] = self.depths[slot]
            task.show(record.observation, record.mask)
            record.branch(self.parents[slot], self.depths[slot], self.totals[slot])

    def go_on(self) -> bool:
        return False


def simulation_slots(task: Simulation) -> SimulationSlots:
    return SimulationSlots(
        states=np.zeros((COMPILED_SLOTS, len(task.state))),
        parents=np.zeros(COMPILED_SLOTS, np.int64),
        depths=np.full(COMPILED_SLOTS, EMPTY),
        totals=np.zeros(COMPILED_SLOTS),
    )
