"""Where a fitted run came from."""

from typing import Any, NamedTuple


class Origin(NamedTuple):
    """What a run that was fitted remembers of its logs."""

    steps: int
    names: list[str]
    inferred: list[str]  # of "observations" and "actions", those that no space was given for
    online: dict[str, Any] | None  # the settings to go on with, if they differ from the run's
    reading: list[str]
    scattered: bool = False  # the steps do not join up into episodes
