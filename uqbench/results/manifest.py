"""The record of what was run, on what, with which versions."""

import os
import platform
from typing import Any

import psutil

from uqbench.execution.fingerprint import library_versions
from uqbench.request.plan import Plan
from uqbench.version import __version__

FORMAT_VERSION = 1


def describe_run(plan: Plan, devices: dict[str, str]) -> dict[str, Any]:
    request = plan.request
    packages = {"numpy", "scipy", "pandas"}
    packages.update(name.partition(".")[0] for m in plan.methods for name in m.method.requires)
    return {
        "format": "uqbench-run",
        "format_version": FORMAT_VERSION,
        "request": {
            "seed": request.seed,
            "repeats": len(plan.problems[0].trials),
            "device": request.device,
            "rank_by": request.rank_by,
            "level": request.level,
            "timeout": request.timeout,
            "plugins": [str(file) for file in request.plugins],
        },
        "methods": {
            m.label: {
                "name": m.method.name,
                "params": m.params,
                "tasks": list(m.method.tasks),
                "device": devices[m.label],
            }
            for m in plan.methods
        },
        "problems": {
            p.label: {
                "task": p.task,
                "sampling": p.sampling,
                "inputs": p.input_names,
                "target": p.target_name,
                "classes": p.trials[0].train.classes,
                "digests": [{"train": t.train.digest, "test": t.test.digest} for t in p.trials],
            }
            for p in plan.problems
        },
        "notes": plan.notes,
        "versions": {
            "uqbench": __version__,
            "python": platform.python_version(),
            **library_versions(packages),
            **{p.name.partition(":")[0]: p.version for p in plan.registry.plugins if p.version},
        },
        "hardware": {
            "platform": platform.platform(),
            "machine": platform.machine(),
            "cores": os.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30, 1),
        },
    }


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What makes two manifests different runs. Scoring options and code may change in a resume."""

    def identity(manifest: dict[str, Any]) -> dict[str, Any]:
        return {
            **{name: manifest["request"][name] for name in ("seed", "repeats", "device")},
            "methods": sorted(manifest["methods"]),
            "problems": sorted(manifest["problems"]),
            "data": {label: p["digests"] for label, p in manifest["problems"].items()},
        }

    before, after = identity(old), identity(new)
    return [name for name in before if before[name] != after[name]]
