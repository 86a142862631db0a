"""Keeping users' text from acting on whatever shows it."""

from typing import TextIO


def printable(text: str) -> str:
    """One line, with escapes in place of the control characters that a terminal would obey."""
    return "".join(
        char if char.isprintable() else " " if char.isspace() else ascii(char)[1:-1]
        for char in text
    )


def say(text: str, file: TextIO | None = None) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=file, flush=True)
