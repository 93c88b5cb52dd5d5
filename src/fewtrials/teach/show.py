"""What a player plays: a live lesson, or the replay of one."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fewtrials.memory.episodes import CUT, Episodes
from fewtrials.run.environments import Env
from fewtrials.run.run import Run
from fewtrials.teach.messages import Data, Message
from fewtrials.teach.names import action_names, aim_of, number_names
from fewtrials.teach.plan import Plan

ENDING_SECONDS = 1.0  # an episode's last step stays this long, so that it can still be judged
MOST_RETURNS = 500


@dataclass(frozen=True)
class Moment:
    """Where an episode stands. Without an action, it has just begun."""

    episode: int
    step: int = 0
    total: float = 0.0
    action: int | None = None
    steered: bool = False
    ended: bool = False

    def after(self, action: int, reward: float, steered: bool, ended: bool) -> "Moment":
        return Moment(self.episode, self.step + 1, self.total + reward, action, steered, ended)


class Show(Protocol):
    moment: Moment

    @property
    def hurries(self) -> bool:
        """Whether steps are taken as fast as they come, and only some are shown."""

    @property
    def is_over(self) -> bool: ...

    def description(self) -> Data:
        """What does not change."""

    def status(self) -> Data:
        """The switches and counts."""

    def scene(self) -> Data:
        """What a frame shows besides the moment."""

    def charts(self) -> list[Data]:
        """The latest message for each chart. One that has not changed is the same object."""

    def advance(self, seconds: float) -> float:
        """Go one frame on, where a step lasts that long. Returns how long this frame lasts."""

    def restart(self) -> None:
        """Go to the start of the next episode."""

    def objection(self, message: Message) -> str | None:
        """Why the message is refused, if it is."""

    def obey(self, message: Message) -> list[Data]:
        """Act on a message that is not about pace. Returns the answers."""

    def chore(self) -> bool:
        """Do a millisecond or so of work that can wait. False if there was none."""


def described(run: Run, env: Env | None, plan: Plan, file: Path) -> Data:
    parts, identity = run.parts, ascii((str(file.resolve()), plan.participant))
    return {
        # Under this name a browser keeps the presses that it could not deliver yet.
        "id": hashlib.sha256(identity.encode()).hexdigest()[:16],
        "file": file.name,
        "title": (parts.recipe.name or "an agent").rpartition(":")[2],
        "aim": aim_of(env) if plan.aim is None else plan.aim,
        "participant": plan.participant,
        "actions": action_names(env, parts.actions, plan.action_names),
        "numbers": number_names(env, parts.sensor.codec.layout.width),
    }


def curve(episodes: Episodes) -> Data:
    """The returns of the latest whole episodes."""
    numbers = (episodes.ending != CUT).nonzero()[0][-MOST_RETURNS:]
    returns = episodes.total[numbers].tolist()
    return {"type": "curve", "episodes": (numbers + 1).tolist(), "returns": returns}
