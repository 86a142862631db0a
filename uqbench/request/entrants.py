"""From the labels that a user wrote to methods and problems with checked parameters."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from uqbench.data.source import Source
from uqbench.errors import UsageError, describe
from uqbench.plugins.loading import load
from uqbench.plugins.params import resolve_params
from uqbench.plugins.records import Method, Problem
from uqbench.plugins.registry import RESERVED, Registry
from uqbench.request.labels import parse_label, sweep, write_label

R = TypeVar("R", Method, Problem)


@dataclass(frozen=True, eq=False)
class Choice(Generic[R]):
    record: R
    given: dict[str, Any]
    """The parameters that the user set."""

    @property
    def label(self) -> str:
        return write_label(self.record.name, self.given)

    @property
    def params(self) -> dict[str, Any]:
        return resolve_params(self.record.name, self.record.params, self.given)


@dataclass(frozen=True, eq=False)
class Entrant:
    """One row of the tables."""

    label: str
    method: Method
    params: dict[str, Any]
    given: dict[str, Any]
    plugin_file: Path | None
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """What is left to tune."""
    calibration: str = ""


def choices(registry: Registry, kind: type[R], wanted: Sequence[str | R]) -> list[Choice[R]]:
    """With sweeps spelt out, and each label once."""
    found: dict[str, Choice[R]] = {}
    for item in wanted:
        if isinstance(item, str):
            name, settings = parse_label(item)
            record = registry.get(kind, name)
        elif isinstance(item, kind):
            record, settings = item, {}
        else:
            raise UsageError(f"expected a name or a uqbench.{kind.__name__}, not {item!r}")
        if record.name in RESERVED.get(kind, ()):
            raise UsageError(f'the name "{record.name}" is kept for a reference row')
        for given in sweep(record.name, settings):
            resolve_params(record.name, record.params, given)
            choice = Choice(record, given)
            if found.setdefault(choice.label, choice).record is not record:
                raise UsageError(f'two {kind.__name__.lower()}s are both named "{choice.label}"')
    return list(found.values())


def entrants(
    registry: Registry,
    wanted: Sequence[str | Method],
    tune: bool = False,
    calibrate: Sequence[str] = (),
) -> Iterator[Entrant]:
    """Each method, followed by its calibrated forms."""
    for choice in choices(registry, Method, wanted):
        method, origin = choice.record, registry.origin(choice.record)
        if missing := method.missing():
            raise UsageError(f"{method.name} {missing}")
        grid = {name: v for name, v in method.grid.items() if tune and name not in choice.given}
        plain = Entrant(
            choice.label, method, choice.params, choice.given, origin.file if origin else None, grid
        )
        yield plain
        for kind in dict.fromkeys(calibrate):
            yield replace(plain, label=f"{plain.label}+{kind}", calibration=kind)


@contextmanager
def blaming(problem: str) -> Iterator[None]:
    """Turns a fault in a problem's own code into one message."""
    try:
        yield
    except Exception as error:
        reason = str(error) if isinstance(error, UsageError) else describe(error)
        raise UsageError(f"problem {problem}: {reason}") from error


def build(choice: Choice[Problem]) -> Source:
    with blaming(choice.label):
        source = load(choice.record.build)(**choice.params)
        if not isinstance(source, Source):
            raise TypeError(f"build must return a uqbench.Source, not {type(source).__name__}")
        return source
