"""The exceptions that uqbench handles, and help with wording them."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(ValueError):
    """A wrong call or an unusable file. The command line shows it without a traceback."""


class FitFailed(RuntimeError):
    """The one fit that was asked for gave no prediction."""


class Skip(Exception):
    """Raised by a method's `fit` to decline a cell. The message is shown as the reason."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known name, or all of them."""
    by_folded = {option.casefold(): option for option in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f'did you mean "{by_folded[close[0]]}"?'
    if not by_folded:
        return "there are none"
    return f"choose from {listing(by_folded.values())}"


def listing(names: Iterable[str], most: int = 20) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def describe(error: BaseException) -> str:
    """An exception as one line of bounded length."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:400]}" if text else type(error).__name__
