"""The user's say in which action is taken: forbidden actions, a fallback, a first controller."""

from collections.abc import Callable
from typing import Any

from fewtrials.arrays import Flags
from fewtrials.errors import FewtrialsError
from fewtrials.run.importing import check_call, function
from fewtrials.spaces.actions import Actions

Forbid = Callable[[Any, Any], bool]  # (observation, action)
Controller = Callable[[Any], Any]  # observation -> action


class Guard:
    """Works on masks, so that the agent also learns what it will be allowed to do."""

    def __init__(
        self,
        actions: Actions,
        forbid: Forbid | str | None = None,
        fallback: Controller | str | None = None,
        controller: Controller | str | None = None,
    ) -> None:
        if fallback is not None and forbid is None:
            raise FewtrialsError("fallback takes over where forbid objects, so give forbid too.")
        self.actions = actions
        self.forbid: Forbid | None = _checked(forbid, "forbid", "observation", "action")
        self.fallback: Controller | None = _checked(fallback, "fallback", "observation")
        self.controller: Controller | None = _checked(controller, "controller", "observation")
        self.missing: list[str] = []  # functions that a loaded run had and was not given again
        self._observation: Any = None

    def given(self) -> list[str]:
        """The functions that the policy depends on."""
        return sorted(
            {name for name in ("forbid", "fallback") if getattr(self, name)} | {*self.missing}
        )

    def is_active(self) -> bool:
        return bool(self.forbid or self.controller or self.missing)

    def require_functions(self) -> None:
        if self.missing:
            raise FewtrialsError(
                f"This run was kept safe by {' and '.join(self.missing)}, and a run file holds no "
                f"code. Give it again: {self.missing[0]}= in Python, or --{self.missing[0]} "
                "file.py:function."
            )

    def narrow(self, observation: Any, mask: Flags) -> None:
        """Clear the flags of the actions that must not be taken here."""
        self.require_functions()
        self._observation = observation
        if self.forbid is None:
            return
        offered = mask.nonzero()[0].tolist()
        safe = [n for n in offered if not self.forbid(observation, self.actions.decode(n))]
        if len(safe) < len(offered) and self.fallback:
            rescue = self.actions.index(self.fallback(observation))
            # Where the agent may do nothing at all, the fallback is in charge.
            if rescue in (safe or offered):
                safe = [rescue]
        if not safe:
            raise FewtrialsError(
                f"Every action is forbidden at {observation!r}. Allow one, or give a fallback."
            )
        mask.fill(False)
        mask[safe] = True

    def steer(self, mask: Flags, chosen: int) -> int:
        """The controller's action in the state last narrowed, unless that is not allowed."""
        assert self.controller is not None
        action = self.actions.index(self.controller(self._observation))
        return action if mask[action] else chosen


def _checked(given: Any, name: str, *arguments: str) -> Any:
    if (found := function(given, name)) is not None:
        check_call(found, name, f"Write it as {name}({', '.join(arguments)}).", *arguments)
    return found
