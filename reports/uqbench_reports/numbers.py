"""Numbers as a table shows them."""

import math
from collections.abc import Sequence


def column(means: Sequence[float], errors: Sequence[float], plus_minus: str) -> list[str]:
    """`mean ± error`, to the same number of decimals down the column where that reads well."""
    sizes = sorted(abs(mean) for mean in means if math.isfinite(mean) and mean)
    shared = _decimals(sizes[len(sizes) // 2]) if sizes else 0
    return [_cell(m, e, shared, plus_minus) for m, e in zip(means, errors, strict=True)]


def seconds(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}" if value >= 0.1 else f"{value:.3f}"


def _decimals(size: float) -> int:
    """For three significant digits."""
    return max(0, 2 - math.floor(math.log10(size)))


def _cell(mean: float, error: float, decimals: int, plus_minus: str) -> str:
    if not math.isfinite(mean):
        return "–" if math.isnan(mean) else str(mean)
    size = abs(mean)
    if size >= 1e6 or (size and decimals > 5) or 0 < size < 10.0**-decimals / 2 < 1e-4:
        return f"{mean:.2e}" + (f"{plus_minus}{error:.0e}" if math.isfinite(error) else "")
    if size:  # two significant digits at least, within reason, and four at most
        decimals = min(max(decimals, min(_decimals(size) - 1, 4)), _decimals(size) + 1)
    if 0 < error < 10.0**-decimals / 2 and decimals < 4:
        decimals += 1
    text = f"{mean:z.{decimals}f}"
    return f"{text}{plus_minus}{error:.{decimals}f}" if math.isfinite(error) else text
