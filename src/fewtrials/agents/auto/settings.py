"""The settings of the agent `auto`, whichever method it uses."""

from dataclasses import dataclass

from fewtrials.settings import setting

PATIENCE = 1000  # steps of one episode after which a rig is taken to have no gaps


@dataclass(frozen=True)
class AutoSettings:
    effort: float = setting(
        1.0,
        "Thinking time, as a multiple of the usual. More finds better policies.",
        least=0.05,
        most=100,
    )
    think: str | None = setting(
        None,
        "When long thinking may happen. The default is 'between-episodes' with act and observe, "
        "and 'any-time' otherwise.",
        choices=("any-time", "between-episodes"),
    )
    sharing: str = setting(
        "all",
        "Discrete observations: what carries over between states. 'actions': what each action "
        "usually does; 'rules': also where it does otherwise; 'all': noise is left out too.",
        choices=("nothing", "actions", "rules", "all"),
    )

    def waits_for_gaps(self, on_rig: bool) -> bool:
        """Whether long thinking is confined to the gaps between episodes."""
        return on_rig if self.think is None else self.think == "between-episodes"

    def may_think(self, on_rig: bool, depth: int) -> bool:
        """Whether long thinking may happen that many steps into an episode."""
        return not self.waits_for_gaps(on_rig) or (self.think is None and depth >= PATIENCE)
