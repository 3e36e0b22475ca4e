"""The failures that users see as one message, and the wording that those messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class WaacError(Exception):
    """A failure with a complete message, shown without a traceback."""

    exit_code = 1


class InputError(WaacError, ValueError):
    """The spec, the data or the command line is wrong: say where, the cause and the remedy."""

    exit_code = 2


class Stopped(WaacError):
    """The work stopped early, and the same command continues it."""

    exit_code = 75

    def __init__(self, cause: str = "Stopped before the end.") -> None:
        super().__init__(f"{cause} Give the same command again to continue from the checkpoint.")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """' Did you mean ...?' for the nearest choice, or nothing when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def listing(names: Sequence[str], most: int = 8) -> str:
    """The first few names, with a count of the rest."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
