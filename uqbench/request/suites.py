"""Suites: runs written down in TOML."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from uqbench.errors import UsageError, suggestion
from uqbench.plugins.records import Method, Problem, Suite
from uqbench.plugins.registry import Registry
from uqbench.request.entrants import choices
from uqbench.request.labels import parse_label
from uqbench.request.request import Request

_TEXT, _TEXTS = "text", "a list of text"
BLOCK_KEYS = {
    **dict.fromkeys(("methods", "problems", "target", "inputs", "ignore"), _TEXTS),
    **dict.fromkeys(("categorical", "replicate_columns"), _TEXTS),
    **dict.fromkeys(("data", "test_data", "group", "sheet", "decimal", "task", "split"), _TEXT),
}
RUN_KEYS = {
    **dict.fromkeys(("format_version", "repeats", "seed"), "a whole number"),
    **dict.fromkeys(("description", "rank_by"), _TEXT),
    "level": "a number",
    "tune": "true or false",
    "calibrate": _TEXTS,
}
_TYPES = {
    _TEXT: (str,),
    "a whole number": (int,),
    "a number": (int, float),
    "true or false": (bool,),
}


def expand_suite(request: Request, registry: Registry) -> list[Request]:
    """A request for each block of methods and problems. What the user gave overrides the file."""
    if request.suite is None:
        return [request]
    path = _locate(request.suite, registry)
    with _naming(path.name):
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise UsageError(f"not a readable TOML file: {error}") from error
        tables = document.pop("block", [{}])
        if not (isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables)):
            raise UsageError("block must be written as [[block]] sections")
        _check(document, RUN_KEYS | BLOCK_KEYS, registry, others=("block",))
        if document.pop("format_version", 1) != 1:
            raise UsageError("format_version must be 1; a higher one needs a newer uqbench")
        document.pop("description", None)
        blocks = []
        for number, table in enumerate(tables, 1):
            with _naming(f"block {number}" if table else ""):
                _check(table, BLOCK_KEYS, registry)
                blocks.append(_merged(request, document | table, path.parent))
    return _with_problems(blocks, request)


def _locate(suite: str | PathLike[str], registry: Registry) -> Path:
    if isinstance(suite, str) and not suite.lower().endswith(".toml"):
        if suite in {problem.name for problem in registry.all(Problem)} - {
            s.name for s in registry.all(Suite)
        }:
            raise UsageError(f'"{suite}" is a problem, not a suite; write -p {suite}')
        if Path(suite).is_file() and Path(suite).suffix:
            raise UsageError(f"a suite is a .toml file; to run on a table, write --data {suite}")
        return Path(registry.get(Suite, suite).file)
    return Path(suite).expanduser()


def _check(
    table: Mapping[str, Any],
    keys: Mapping[str, str],
    registry: Registry,
    others: tuple[str, ...] = (),
) -> None:
    for key, value in table.items():
        if key in RUN_KEYS and key not in keys:
            raise UsageError(f"{key} holds for the whole run; put it above the first [[block]]")
        if key not in keys:
            raise UsageError(f'there is no key "{key}"; {suggestion(key, [*keys, *others])}')
        items = value if keys[key] == _TEXTS and isinstance(value, list) else [value]
        if not items or any(type(item) not in _TYPES.get(keys[key], (str,)) for item in items):
            raise UsageError(f"{key} must be {keys[key]}, not {value!r}")
        with _naming(key):
            if key == "methods":
                choices(registry, Method, [item for item in items if item != "*"])
            elif key == "problems":
                choices(registry, Problem, [item for item in items if item != "*"])


def _merged(request: Request, options: dict[str, Any], folder: Path) -> Request:
    for key in options.keys() & {"data", "test_data"}:
        options[key] = folder / Path(options[key]).expanduser()
    unset = {key: value for key, value in options.items() if _is_unset(getattr(request, key))}
    return replace(request, **unset | {"problems": options.get("problems", ())})


def _is_unset(value: object) -> bool:
    return value is None or value is False or (isinstance(value, tuple) and not value)


def _with_problems(blocks: list[Request], request: Request) -> list[Request]:
    """A problem that the user named takes the place of its namesakes, or else joins every block."""
    if not request.problems and request.data is None:
        return blocks

    def name(problem: str | Problem) -> str:
        return parse_label(problem)[0] if isinstance(problem, str) else problem.name

    listed = [set(map(name, block.problems)) for block in blocks]
    anywhere = set[str]().union(*listed)
    own_data = {
        key: getattr(request, key) for key in BLOCK_KEYS if key not in ("methods", "problems")
    }
    return [
        replace(block, problems=problems, **own_data)
        for block, names in zip(blocks, listed, strict=True)
        if (
            problems := [p for p in request.problems if name(p) in names or name(p) not in anywhere]
        )
        or request.data is not None
    ]


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}" if place else str(error)) from error
