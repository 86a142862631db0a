"""Numbers as a table shows them."""

import math
from collections.abc import Sequence

UNDEFINED = "–"


def column(means: Sequence[float], errors: Sequence[float], plus_minus: str) -> list[str]:
    """`mean ± error`, to the same number of decimals down the column where that reads well."""
    sizes = sorted(abs(mean) for mean in means if math.isfinite(mean) and mean)
    typical = sizes[len(sizes) // 2] if sizes else 1
    return [_cell(m, e, typical, plus_minus) for m, e in zip(means, errors, strict=True)]


def number(value: float) -> str:
    return column([value], [math.nan], "")[0]


def seconds(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}" if value >= 0.1 else f"{value:.3f}"


def _decimals(size: float) -> int:
    """For three significant digits."""
    return 2 - math.floor(math.log10(size))


def _cell(mean: float, error: float, typical: float, plus_minus: str) -> str:
    if not math.isfinite(mean):
        return UNDEFINED if math.isnan(mean) else str(mean)
    size = abs(mean) if abs(mean) > 1e-12 * typical else 0  # rounding noise is 0
    if size >= 1e6 or 0 < size < 1e-4:
        return f"{mean:.2e}" + (f"{plus_minus}{error:.0e}" if math.isfinite(error) else "")
    decimals = min(_decimals(typical), 6)
    if size:  # four significant digits at most; two at least, unless the error swamps them
        decimals = min(max(decimals, _decimals(max(size, error)) - 1), _decimals(size) + 1)
    decimals = max(decimals, 0)
    if 1e-12 * typical < error < 10.0**-decimals / 2 and decimals < 4:
        decimals += 1
    text = f"{mean:z.{decimals}f}"
    return f"{text}{plus_minus}{error:.{decimals}f}" if math.isfinite(error) else text
