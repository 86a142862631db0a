"""Loading plugin code: a local file, or a function named by a string."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def load(function: Callable[P, T] | str) -> Callable[P, T]:
    return resolve_name(function) if isinstance(function, str) else function


def module_name(path: Path) -> str:
    return f"uqbench_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"


def load_file(path: Path, folder: Path | None = None) -> ModuleType:
    """Run a plugin file afresh, or its copy in `folder`, under a module name that is the same in
    every process."""
    module = ModuleType(module_name(path))
    path = folder / path.name if folder else path
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, so that its neighbours shadow nothing
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
