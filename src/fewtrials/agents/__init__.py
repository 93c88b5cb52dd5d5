"""The agents that users name. Each is imported when it is first asked for."""

import pkgutil
from typing import TYPE_CHECKING

from fewtrials.errors import unknown

if TYPE_CHECKING:
    from fewtrials.agents.base import Agent

AGENTS = {
    "auto": "fewtrials.agents.auto:AutoAgent",
    "q-learning": "fewtrials.agents.classic:QLearningAgent",
    "sarsa": "fewtrials.agents.classic:SarsaAgent",
    "td": "fewtrials.agents.td:TdAgent",
    "phasewise": "fewtrials.agents.phasewise:PhasewiseAgent",
    "offline-q": "fewtrials.agents.offline_q:OfflineQAgent",
    "fitted-q": "fewtrials.agents.fitted_q:FittedQAgent",
    "tamer": "fewtrials.agents.tamer:TamerAgent",
}


def agent_class(name: str) -> "type[Agent]":
    if name not in AGENTS:
        raise unknown("agent", name, AGENTS)
    found: type[Agent] = pkgutil.resolve_name(AGENTS[name])
    return found
