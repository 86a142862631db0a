"""The run folder: claiming it without harming what is there, and writing it."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from uqbench.data.trials import ProblemData
from uqbench.errors import UsageError, listing
from uqbench.execution.store import Store
from uqbench.files import replacing, write_text
from uqbench.predictions.storage import to_arrays
from uqbench.results.manifest import FORMAT_VERSION, differences
from uqbench.results.results import Results

RUNS = Path("uqbench-runs")


class RunFolder:
    """Raises `UsageError` unless `path` is new, empty, or an earlier attempt at the same run."""

    def __init__(self, path: Path | None, manifest: dict[str, Any], formats: Sequence[str]) -> None:
        self.path = path or _new_folder()
        self.log = self.path / "run.log"
        self.predictions = Store(self.path / "predictions")
        self._manifest = manifest
        earlier = self._earlier_manifest()
        written = earlier["formats"] if earlier else []
        for name in formats:
            if name not in written and (self.path / f"report.{name}").exists():
                raise UsageError(f"{self.path} holds a report.{name} that uqbench did not write")
        # Reports from before are drawn again, so that none contradicts the new tables.
        manifest["formats"] = list(dict.fromkeys([*written, *formats]))
        manifest["cells"] = earlier["cells"] if earlier else []
        if not earlier or written != manifest["formats"]:
            self._write_manifest(earlier | {"formats": manifest["formats"]} if earlier else manifest)

    def write(self, results: Results, cells: list[dict[str, Any]]) -> None:
        for problem in results.problems:
            self._write_data(problem.data)
        for name in ("scores", "ranking", "overall"):
            write_text(self.path / f"{name}.csv", as_csv(getattr(results, name)))
        self._manifest["cells"] = cells
        self._write_manifest(self._manifest)
        keys = {cell["key"] for cell in cells}
        for entry in self.predictions.entries():
            if entry.stem not in keys:
                entry.unlink()
        for name in self._manifest["formats"]:
            if name in results.reporters:
                write_text(self.path / f"report.{name}", results.render(name))

    def _write_data(self, problem: ProblemData) -> None:
        """Datasets by digest, with each input once; truths by problem and repeat."""
        position = list(self._manifest["problems"]).index(problem.label)
        for data in {data for trial in problem.trials for data in (trial.train, trial.test)}:
            with replacing(self.path / "data" / f"{data.digest[:40]}.npz") as file:
                index = data.replicates.index.astype(np.uint32)
                np.savez(file, x=data.replicates.x, index=index, y=data.y)
        for repeat, trial in enumerate(problem.trials):
            if trial.truth is not None:
                with replacing(self.path / "data" / f"truth-{position}-{repeat}.npz") as file:
                    np.savez(file, **to_arrays(trial.truth))

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        text = json.dumps(manifest, indent=1, ensure_ascii=False, default=repr)
        write_text(self.path / "manifest.json", text + "\n")

    def _earlier_manifest(self) -> dict[str, Any] | None:
        if not self.path.exists() or (self.path.is_dir() and not any(self.path.iterdir())):
            return None
        advice = "name a new or empty folder with --out"
        try:
            earlier: dict[str, Any] = json.loads((self.path / "manifest.json").read_bytes())
            if earlier["format_version"] > FORMAT_VERSION:
                changed = ["format version"]
            else:
                changed = differences(earlier, self._manifest)
        except (OSError, ValueError, KeyError, TypeError):
            raise UsageError(f"{self.path} exists and is not a run folder; {advice}") from None
        if changed:
            raise UsageError(f"{self.path} holds another run (other {listing(changed)}); {advice}")
        return earlier


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) else cell

    text = {name: table[name].map(inert) for name in table.select_dtypes(exclude=["number", "bool"])}
    return table.assign(**text).rename(columns=inert).to_csv(index=False, lineterminator="\n")


def _new_folder() -> Path:
    stamp = datetime.now().strftime("%Y-%m-%d_%H%M%S")
    names = (stamp if attempt == 1 else f"{stamp}-{attempt}" for attempt in count(1))
    while True:
        path = RUNS / next(names)
        try:
            path.mkdir(parents=True)
        except OSError as error:
            if not path.exists():
                raise UsageError(f"cannot create {path}: {error.strerror}") from error
        else:
            return path
