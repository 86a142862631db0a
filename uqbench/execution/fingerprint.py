"""A digest of everything that a method is made of, found without importing it."""

import ast
import dis
import hashlib
import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import distributions
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from uqbench.plugins.records import Method

# The parts of the core that methods build on, and the libraries that those use.
_CORE = ("uqbench.data.scaling", "uqbench.data.seeds", "uqbench.execution.task")


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    files: frozenset[Path]
    """The source files that it covers."""


def fingerprint(method: Method) -> Fingerprint:
    """Covers the method's own source, the local modules that it imports, values that it closes
    over or holds at module level, and the versions of the libraries that it imports."""
    functions = (method.fit, method.fit_many)
    pickler = _Recorder(buffer := io.BytesIO())
    pickler.dump(functions)
    own = {f.partition(":")[0] for f in functions if isinstance(f, str)}
    own |= {f.__module__ for f in functions if isinstance(f, FunctionType)}
    digest = hashlib.sha256(buffer.getvalue())
    modules = {*own, *pickler.modules, *method.requires, *_CORE}
    parts, files = _walk(modules, own, loaded=pickler.modules)
    for part in sorted(parts):
        digest.update(part.encode())
    return Fingerprint(digest.hexdigest(), frozenset(files))


def pickled(method: Method, plugin_module: str) -> bytes:
    """With modules that a worker could not import, such as a test file's, sent by value."""
    registered: list[ModuleType] = []
    try:
        while True:
            pickler = _Recorder(buffer := io.BytesIO())
            pickler.dump(method)
            modules = (
                sys.modules.get(name) for name in pickler.modules - {"__main__", plugin_module}
            )
            hidden = [
                module
                for module in modules
                if module and module not in registered and _is_hidden(module)
            ]
            if not hidden:
                return buffer.getvalue()
            registered += hidden
            for module in hidden:
                cloudpickle.register_pickle_by_value(module)
    finally:
        for module in registered:
            cloudpickle.unregister_pickle_by_value(module)


def _is_hidden(module: ModuleType) -> bool:
    file, name = getattr(module, "__file__", None), module.__name__
    if not file or name.partition(".")[0] in sys.stdlib_module_names or _is_installed(Path(file)):
        return False
    return _importable(name) is None


def _is_installed(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts))


def library_versions(packages: Iterable[str]) -> dict[str, str]:
    """The versions of the distributions that install these top-level packages."""
    return dict(sorted(pair for package in packages for pair in _providers(package)))


class _Recorder(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a notebook's or script's functions by value, and notes the modules they refer to."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            self.modules.add(obj.__name__)
        elif isinstance(obj, FunctionType | type) and obj.__module__:
            self.modules.add(obj.__module__)
        elif isinstance(obj, CodeType):
            steps = dis.get_instructions(obj)
            self.modules.update(step.argval for step in steps if step.opname == "IMPORT_NAME")
        return super().reducer_override(obj)


def _walk(modules: set[str], own: set[str], loaded: set[str]) -> tuple[set[str], set[Path]]:
    """One line for each source file or library that `modules` reach; and those files."""
    own_packages = {"uqbench", *(name.partition(".")[0] for name in own)}
    parts, files = set[str](), set[Path]()
    seen = {"", "__main__", "uqbench"}
    while unseen := modules - seen:
        seen |= unseen
        for name in unseen:
            package = name.partition(".")[0]
            if package in sys.stdlib_module_names or not (top := _locate(package)):
                continue
            if package not in own_packages and _is_installed(top):
                parts.add(repr(_providers(package)))
            elif (file := _locate(name)) and file.is_file():
                source = file.read_bytes()
                files.update([file, *filter(None, [_locate(name.rpartition(".")[0] or name)])])
                parts.add(f"{name} {hashlib.sha256(source).hexdigest()}")
                if file.suffix == ".py":
                    parent = name if file.stem == "__init__" else name.rpartition(".")[0]
                    modules |= _imports(source, parent)
                if name in loaded:
                    parts.update(_module_data(name))
    return parts, {file for file in files if file.is_file()}


def _locate(name: str) -> Path | None:
    """A module's file, or a namespace package's folder. `find_spec("a.b")` would import `a`."""
    file = getattr(sys.modules.get(name), "__file__", None)
    return Path(file) if file else _importable(name)


def _importable(name: str) -> Path | None:
    """Where a new process would find it."""
    package, *children = name.split(".")
    spec = next(filter(None, (finder.find_spec(package, None) for finder in sys.meta_path)), None)
    for child in children:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(child, list(folders)) if folders else None
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    return Path(place) if place else None


@cache
def _imports(source: bytes, package: str) -> frozenset[str]:
    """Every module that the source might import, at any depth."""
    names: set[str] = set()
    try:
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                names.update((base, *(f"{base}.{alias.name}" for alias in node.names)))
    except (SyntaxError, ImportError):
        pass  # the worker reports it when it imports the module
    return frozenset(names)


def _module_data(name: str) -> Iterator[str]:
    """Values that a loaded module may have read from a file or the environment."""
    for key, value in getattr(sys.modules.get(name), "__dict__", {}).items():
        if not key.startswith("__") and _is_data(value):
            yield f"{name}.{key} {hashlib.sha256(cloudpickle.dumps(value)).hexdigest()}"


def _is_data(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float | str | bytes | np.ndarray | np.generic | None)


@cache
def _providers(package: str) -> list[tuple[str, str]]:
    # `packages_distributions` parses every file list, which takes a second beside TensorFlow.
    starts = (f"\n{package}/", f"\n{package}.")
    return sorted(
        (dist.name, dist.version)
        for dist in distributions()
        if any(start in f"\n{dist.read_text('RECORD')}" for start in starts)
    )
