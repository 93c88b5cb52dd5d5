"""What a run asks of its agent, and what it tells the agent in advance."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from fewtrials.advice.advice import Advice
from fewtrials.arrays import Array, Flags, Floats, State
from fewtrials.engine.contracts import Actor
from fewtrials.errors import FewtrialsError
from fewtrials.memory.store import Memory
from fewtrials.spaces.layout import Layout
from fewtrials.tasks.dynamics import Dynamics
from fewtrials.values.catalogue import ValueSettings


@dataclass(frozen=True)
class Context:
    """All that an agent is told. It never holds an environment."""

    layout: Layout
    actions: int
    memory: Memory  # a step is stored here before the agent observes it
    seed: int
    discount: float | None = None  # None: the agent's own default
    restore: bool = False  # the agent may ask to save and restore states
    model: Dynamics | None = None  # given only to agents that ask for one
    advice: Advice | None = None  # a run always has one; see its `present`


class Agent(ABC):
    """One method of learning. A subclass is built as `cls(context, settings)`.

    Work is budgeted by counting, never by the clock, and all randomness comes from the seed, so
    that a run that is saved between episodes and loaded again equals an unbroken one.
    """

    Settings: ClassVar[type[Any]]  # a frozen dataclass of `setting` fields
    needs_model: ClassVar[bool] = False
    needs_steps: ClassVar[bool] = False  # it reads stored steps, so none may be left out
    can_restore: ClassVar[bool] = False
    takes_advice: ClassVar[bool] = False

    # The part that the loop calls. If it is a compiled component, the loop can run compiled.
    actor: Actor
    # True while a rig drives the run through `act` and `observe`. It waits for each answer, and
    # only the rig can end an episode: the actor must answer with actions.
    on_rig = False

    @abstractmethod
    def __init__(self, context: Context, settings: Any) -> None: ...

    @abstractmethod
    def policy(self, observation: Floats, mask: Flags) -> int:
        """The best known allowed action. It changes nothing that training depends on."""

    @abstractmethod
    def state(self) -> State:
        """All that the agent knows beyond the stored steps, as plain arrays."""

    @abstractmethod
    def load(self, state: Mapping[str, Array]) -> None:
        """Become the agent whose `state` this was. The memory already holds its steps."""

    @abstractmethod
    def absorb(self, first: int) -> None:
        """Learn from the stored steps from row `first` on, which the agent did not observe.

        They come from a log, or were taken after the last saved state of a run that was killed.
        """

    def greedy(self) -> Actor | None:
        """A compiled actor that follows `policy`, if there is one, for quick evaluation."""
        return None

    def portable(self) -> object:
        """A NamedTuple whose `act` follows `policy` in plain NumPy, for export as a Python file."""
        return self.greedy()

    def reserve(self, steps: int) -> None:  # noqa: B027
        """Make room for that many more steps. This may replace `actor`."""

    def forget_slots(self) -> None:  # noqa: B027
        """Every saved state is gone: the run goes on in a new process or another environment."""

    def heed(self) -> None:  # noqa: B027
        """The advice has changed. This comes between any two calls, and may replace `actor`."""

    @classmethod
    def advice_values(cls, settings: Any) -> ValueSettings:
        """The value function of Ĥ."""
        return ValueSettings()

    @property
    def practising(self) -> bool:
        """Whether the agent acts on what it learns from reward."""
        return True

    @practising.setter
    def practising(self, on: bool) -> None:
        if not on:
            raise FewtrialsError("Only the agent 'tamer' can stop learning from reward.")

    def think(self) -> None:  # noqa: B027
        """There is time now: do the long thinking that is due."""

    def may_pause(self) -> bool:
        """Whether a rig is expected to wait for long thinking here, within an episode."""
        return False

    def settle(self) -> None:  # noqa: B027
        """Bring `policy` up to date with all steps, without changing how training goes on."""

    def check(self) -> None:  # noqa: B027
        """Raise FewtrialsError if learning has gone wrong. It is called often."""

    def action_values(self, observation: Floats) -> Floats | None:
        """What the agent thinks of each action, if it has such numbers."""
        return None

    def notes(self) -> list[str]:
        """What a summary should tell the user about the policy. It is called often."""
        return []

    def expected_return(self) -> float | None:
        """The return of an episode that the agent expects of its policy. It is called often."""
        return None
