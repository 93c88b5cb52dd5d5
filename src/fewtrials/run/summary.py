"""How a run is doing."""

from dataclasses import dataclass

from fewtrials.memory.episodes import CUT, TERMINATED, failures
from fewtrials.run.coverage import Coverage, coverage
from fewtrials.run.parts import Parts

RECENT = 10  # episodes


@dataclass(frozen=True)
class Summary:
    agent: str
    steps: int
    episodes: int
    restores: int
    failures: int
    evaluation_steps: int
    recent_return: float | None  # the mean of the last whole episodes, exploration included
    expected_return: float | None  # what the agent expects of its policy
    notes: tuple[str, ...]
    coverage: Coverage | None = None  # while all steps come from logs

    def __str__(self) -> str:
        counts = f"{self.steps:,} steps, {self.episodes:,} episodes, {self.failures:,} failures"
        if self.restores:
            counts += f", {self.restores:,} restores"
        returns = str(self.coverage or self.returns())
        return "\n".join(filter(None, (counts, returns, *self.notes)))

    def returns(self) -> str:
        figures = {"recent return": self.recent_return, "expected": self.expected_return}
        return ", ".join(f"{name} {x:.4g}" for name, x in figures.items() if x is not None)


def summarise(parts: Parts) -> Summary:
    memory, episodes = parts.memory, parts.memory.episodes
    recent = episodes.total[episodes.ending != CUT][-RECENT:]
    notes = []
    if not (memory.steps.reward.any() or episodes.total.any()):
        notes.append("No reward has been seen yet, so there is nothing to learn from.")
    if not (episodes.ending == TERMINATED).any():
        notes.append("No episode has terminated yet: no goal or failure has been seen.")
    covered = coverage(parts) if parts.is_offline() else None
    in_pieces = covered is not None and covered.log_return is None
    return Summary(
        agent=parts.settings.agent,
        steps=memory.taken,
        episodes=int((episodes.ending != CUT).sum()) if in_pieces else memory.finished,
        restores=memory.restores,
        failures=int(failures(episodes).sum()),
        evaluation_steps=parts.evaluation_steps,
        recent_return=float(recent.mean()) if len(recent) and not in_pieces else None,
        expected_return=covered.estimated_return if covered else parts.agent.expected_return(),
        notes=(*notes, *parts.agent.notes()),
        coverage=covered,
    )
