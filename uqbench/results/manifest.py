"""The record of what was run, on what, with which versions."""

import os
import platform
import re
import shlex
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

import psutil

from uqbench.execution.fingerprint import library_versions
from uqbench.request.plan import Plan
from uqbench.request.request import Request
from uqbench.version import __version__

FORMAT_VERSION = 1
_FLAGS = {"methods": "-m", "problems": "-p", "plugins": "--plugin", "suite": ""}
_NO_EFFECT = ("jobs", "scheduler", "cache", "formats", "out", "progress")


def describe_run(plan: Plan, devices: dict[str, str]) -> dict[str, Any]:
    request, packages = plan.request, {"numpy", "scipy", "pandas"}
    packages.update(
        name.partition(".")[0] for e in plan.entrants.values() for name in e.method.requires
    )
    scoring = {"rank_by": request.rank_by, "level": plan.level}
    return {
        "format": "uqbench-run",
        "format_version": FORMAT_VERSION,
        "command": _command(plan.asked),
        "request": {
            "seed": request.seed or 0,
            "device": request.device,
            "tune": request.tune,
            "timeout": request.timeout,
            **scoring,
        },
        "scoring": scoring,
        "methods": {
            label: {
                "name": entrant.method.name,
                "params": entrant.params,
                "given": entrant.given,
                "calibration": entrant.calibration,
                "device": devices[label],
            }
            for label, entrant in plan.entrants.items()
        },
        "problems": {
            contest.data.label: {
                "name": contest.name,
                "given": contest.given,
                "task": contest.data.task,
                "methods": list(contest.entrants),
                "sampling": contest.data.sampling,
                "inputs": contest.data.input_names,
                "target": contest.data.target_name,
                "classes": contest.data.trials[0].train.classes,
                "note": contest.data.note,
                "has_truth": contest.data.trials[0].truth is not None,
                "digests": contest.data.trials.digests,
            }
            for contest in plan.contests
        },
        "notes": plan.notes,
        "versions": {
            "uqbench": __version__,
            "python": platform.python_version(),
            **library_versions(packages),
            **{p.name.partition(":")[0]: p.version for p in plan.registry.plugins if p.version},
        },
        "hardware": {
            "platform": f"{platform.system()} {platform.machine()}",
            "processor": _processor(),
            "cores": os.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
        },
    }


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What makes two manifests different runs. Scoring options and code may change in a resume."""

    def identity(manifest: dict[str, Any]) -> dict[str, Any]:
        problems = manifest["problems"]
        return {
            **{name: manifest["request"][name] for name in ("seed", "device", "tune")},
            "study": manifest.get("study"),
            "problems": sorted(problems),
            "methods": sorted(manifest["methods"]),
            "repeats": {len(problem["digests"]) for problem in problems.values()},
            "data": {label: (p["digests"], sorted(p["methods"])) for label, p in problems.items()},
        }

    before, after = identity(old), identity(new)
    return [name for name in before if before[name] != after[name]][:1]


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor() or platform.machine()


def _command(request: Request) -> str | None:
    """The command that gives the same results; `None` if Python objects were passed."""
    words = ["uqbench", "run"]
    for field in sorted(fields(request), key=lambda field: field.name != "suite"):
        value = getattr(request, field.name)
        flag = _FLAGS.get(field.name, f"--{field.name.replace('_', '-')}")
        items = value if isinstance(value, tuple | list) else [value]
        if field.name in _NO_EFFECT or value is None or value is False:
            continue
        if not all(isinstance(item, str | int | float | os.PathLike) for item in items):
            return None
        for item in (item for item in items if item != field.default):
            words += [word for word in (flag, "" if item is True else str(item)) if word]
    return shlex.join(words)
