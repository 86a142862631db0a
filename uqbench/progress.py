"""Progress bars."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(total: int, title: str, unit: str, show: bool) -> "tqdm[NoReturn]":
    """On standard error, once the work has taken a second; seldom redrawn in a log file."""
    return tqdm(
        total=total,
        desc=title,
        unit=unit,
        disable=not show,
        delay=1,
        leave=False,
        miniters=1,
        smoothing=0,
        mininterval=0.1 if sys.stderr.isatty() else 10,
    )
