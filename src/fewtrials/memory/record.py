"""Writes steps and episodes down as they happen."""

from typing import NamedTuple

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.jit import compiled, kernel
from fewtrials.memory.episodes import CUT, TERMINATED, TRUNCATED, Episodes
from fewtrials.memory.steps import Step, Steps

# Entries of Record.counts.
TAKEN = 0  # real steps
STORED = 1  # rows of steps; fewer than were taken if a compiled run leaves some out
FINISHED = 2  # episodes
DEPTH = 3  # steps of the open episode, or -1 if none is open
PARENT = 4  # the row of the open episode's last step, or -1
RESETS = 5
RESTORES = 6
LEAVE_OUT = 7  # 1 while steps get no row
COUNTS = 8

# Entries of Record.rewards, which are about the open episode.
TOTAL = 0
LAST = 1


@kernel
def copy_into(target: Floats | Flags, source: Floats | Flags) -> None:
    """As many entries as the target has. Slice assignment would allocate."""
    for entry in range(len(target)):
        target[entry] = source[entry]


@compiled
class Record(NamedTuple):
    steps: Steps
    episodes: Episodes
    counts: Integers
    rewards: Floats
    observation: Floats  # the buffers that the task writes to
    mask: Flags
    origin: Floats  # what they held before the step
    origin_mask: Flags

    def is_short_of(self, steps: int, episodes: int) -> bool:
        return bool(self.counts[TAKEN] < steps and self.counts[FINISHED] < episodes)

    def resets(self) -> int:
        return int(self.counts[RESETS])

    def is_open(self) -> bool:
        return bool(self.counts[DEPTH] >= 0)

    def begin(self) -> None:
        """Open an episode at `observation`."""
        self.counts[DEPTH] = 0
        self.counts[PARENT] = -1
        self.counts[RESETS] += 1
        self.rewards[TOTAL] = 0.0
        self.stand()

    def place(self) -> tuple[int, int, float]:
        """Where the open episode stands: its last row, its depth and its return so far."""
        return int(self.counts[PARENT]), int(self.counts[DEPTH]), float(self.rewards[TOTAL])

    def branch(self, parent: int, depth: int, total: float) -> None:
        """Open an episode at an earlier `place`, whose observation the buffers hold again."""
        self.counts[PARENT] = parent
        self.counts[DEPTH] = depth
        self.counts[RESTORES] += 1
        self.rewards[TOTAL] = total
        self.stand()

    def stand(self) -> None:
        """The next step starts from what the buffers hold now."""
        copy_into(self.origin, self.observation)
        copy_into(self.origin_mask, self.mask)
        if self.counts[PARENT] >= 0:  # a rig may give a state's mask only when it asks to act
            copy_into(self.steps.next_mask[self.counts[PARENT]], self.mask)

    def add(self, step: Step, source: int, started: float, ended: float) -> None:
        """Note the step that led to what the buffers hold. Room must have been reserved."""
        if self.counts[LEAVE_OUT]:
            self.counts[PARENT] = -1
        else:
            self.store(step, source, started, ended)
        self.counts[TAKEN] += 1
        self.counts[DEPTH] += 1
        self.rewards[TOTAL] += step.reward
        self.rewards[LAST] = step.reward
        if step.terminated or step.truncated:
            self.finish(TERMINATED if step.terminated else TRUNCATED)

    def store(self, step: Step, source: int, started: float, ended: float) -> None:
        steps, row = self.steps, self.counts[STORED]
        steps.parent[row] = self.counts[PARENT]
        steps.episode[row] = self.counts[FINISHED]
        steps.depth[row] = self.counts[DEPTH]
        steps.source[row] = source
        steps.started[row] = started
        steps.ended[row] = ended
        copy_into(steps.observation[row], self.origin)
        copy_into(steps.mask[row], self.origin_mask)
        steps.action[row] = step.action
        steps.reward[row] = step.reward
        copy_into(steps.next_observation[row], step.next_observation)
        steps.terminated[row] = step.terminated
        steps.truncated[row] = step.truncated
        self.counts[PARENT] = row
        self.counts[STORED] = row + 1
        self.stand()

    def cut(self) -> None:
        """End the open episode here. One that has no step of its own leaves no trace."""
        row = self.counts[FINISHED]
        if self.counts[TAKEN] > (self.episodes.steps[row - 1] if row else 0):
            if self.counts[PARENT] >= 0:
                self.steps.truncated[self.counts[PARENT]] = True
            self.finish(CUT)
        self.counts[DEPTH] = -1

    def finish(self, ending: int) -> None:
        episodes, row = self.episodes, self.counts[FINISHED]
        episodes.steps[row] = self.counts[TAKEN]
        episodes.length[row] = self.counts[DEPTH]
        episodes.total[row] = self.rewards[TOTAL]
        episodes.last_reward[row] = self.rewards[LAST]
        episodes.ending[row] = ending
        self.counts[FINISHED] = row + 1
        self.counts[DEPTH] = -1
