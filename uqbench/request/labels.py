"""Labels such as `pnn[depth=[1,2],width=4]`: reading, sweeping and writing them."""

import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from uqbench.errors import UsageError

LARGEST_SWEEP = 10_000
_LABEL = re.compile(r"\s*([^\[\]]+?)\s*(?:\[(.*)\])?\s*", re.DOTALL)
_SETTING = re.compile(r"\s*(\w+)\s*=\s*(\[[^\[\]]*\]|[^\[\],=]+?)\s*(?:,\s*|$)")
_WORDS = {"true": True, "false": False}


def parse_label(label: str) -> tuple[str, dict[str, Any]]:
    """The name and its settings; a list is a sweep."""
    malformed = UsageError(
        f'cannot read "{label}"; write name, name[key=value,...] or name[key=[1,2,3]]'
    )
    if not (whole := _LABEL.fullmatch(label)):
        raise malformed
    settings: dict[str, Any] = {}
    rest = (whole[2] or "").strip()
    while rest:
        if not (setting := _SETTING.match(rest)):
            raise malformed
        key, text = setting.groups()
        if key in settings:
            raise UsageError(f'"{label}" sets {key} twice; to sweep, write {key}=[...]')
        if text.startswith("["):
            settings[key] = [_value(item) for item in text[1:-1].split(",") if item.strip()]
        else:
            settings[key] = _value(text)
        rest = rest[setting.end() :]
    return whole[1], settings


def sweep(name: str, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the list values."""
    lists = {key: v if isinstance(v, list) else [v] for key, v in settings.items()}
    size = math.prod(map(len, lists.values()))
    if not 0 < size <= LARGEST_SWEEP:
        raise UsageError(f"{name} sweeps {size:,} settings; it must be 1 to {LARGEST_SWEEP:,}")
    return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]


def write_label(name: str, settings: Mapping[str, Any]) -> str:
    return f"{name}[{write_settings(settings)}]" if settings else name


def write_settings(settings: Mapping[str, Any]) -> str:
    return ",".join(f"{key}={write_value(value)}" for key, value in settings.items())


def write_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(write_value, value))}]"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _value(text: str) -> Any:
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text.strip("'\"")
