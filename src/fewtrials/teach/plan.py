"""The settings of the page, as opposed to those of the agent."""

from dataclasses import dataclass

from fewtrials.errors import FewtrialsError
from fewtrials.settings import setting
from fewtrials.teach.messages import QUICKEST, SLOWEST

LONGEST_ID = 100


@dataclass(frozen=True)
class Plan:
    step_ms: int = setting(150, "How long a step lasts.", least=QUICKEST, most=SLOWEST)
    participant: str = setting("", "The name that is stored with each press.")
    locked: bool = setting(False, "Hide the controls and the agent's opinions.")
    reward: bool = setting(False, "Learn from reward too, from the start.")
    episodes: int | None = setting(None, "End the lesson after that many.", least=1)
    practice_steps: int = setting(10_000, "How long it practises alone.", least=1)
    aim: str | None = setting(None, "A sentence that says what the agent should achieve.")
    action_names: tuple[str, ...] = setting((), "What the page calls the actions.")

    def __post_init__(self) -> None:
        if len(self.participant) > LONGEST_ID:
            raise FewtrialsError(f"A participant's id has at most {LONGEST_ID} characters.")
