"""The settings that every run has, whatever its agent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fewtrials.advice.advice import AdviceSettings
from fewtrials.agents import AGENTS, agent_class
from fewtrials.errors import FewtrialsError, unknown
from fewtrials.settings import declared, parse, setting


@dataclass(frozen=True)
class RunSettings(AdviceSettings):
    agent: str = setting("auto", "The method of learning.", choices=tuple(AGENTS))
    seed: int = setting(0, "The same seed gives the same run.", least=0, most=2**63 - 1)
    discount: float | None = setting(
        None, "γ; by default 1 for auto and 0.99 for the classic learners.", least=0, most=1
    )
    restore: bool = setting(False, "Let the agent return to states that it has saved.")
    history: int = setting(1, "Show the last k observations and actions.", least=1, most=128)
    controller_episodes: int = setting(1, "How many episodes a given controller drives.", least=0)
    keep_steps: bool = setting(False, "Store every step of a long run on a compiled task too.")


@dataclass(frozen=True)
class Budget:
    steps: int | None = setting(None, "Real steps to take.", least=0, most=2**60)
    episodes: int | None = setting(None, "Episodes to finish.", least=0, most=2**60)


def parse_budget(steps: Any, episodes: Any) -> Budget:
    if steps is None and episodes is None:
        raise FewtrialsError("Say how long to train, with steps or episodes.")
    return parse(Budget, {"steps": steps, "episodes": episodes})


def parse_settings(given: Mapping[str, Any]) -> tuple[RunSettings, Any]:
    """The run's own settings, and its agent's."""
    shared = declared(RunSettings)
    if given.get("technique") is not None:  # `auto` has its own way with advice
        given = {"agent": "sarsa", **given}
    settings = parse(RunSettings, {name: given[name] for name in given if name in shared})
    agent = agent_class(settings.agent)
    rest = {name: given[name] for name in given if name not in shared}
    for name in rest.keys() - declared(agent.Settings).keys():
        known = [*shared, *declared(agent.Settings), *declared(Budget), "out"]
        error = unknown("setting", name, known)
        raise FewtrialsError(f"{error} The agent is {settings.agent!r}; others have their own.")
    if settings.restore and not agent.can_restore:
        raise FewtrialsError(
            f"The agent {settings.agent!r} has no use for restores. Use 'auto' or 'phasewise'."
        )
    return settings, parse(agent.Settings, rest)
