"""The one error that a user's mistake raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class FewtrialsError(Exception):
    """Bad input. The message names the thing, its value and the way out."""


def unknown(kind: str, name: object, known: Iterable[str]) -> FewtrialsError:
    """The error for a name that is not among the known ones, with the nearest."""
    names = {choice.lower(): choice for choice in known}
    nearest = [names[match] for match in get_close_matches(str(name).lower(), names, n=1)]
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(names.values())}." if 0 < len(names) <= 30 else ""
    return FewtrialsError(f"Unknown {kind} {name!r}.{hint}{choices}")
