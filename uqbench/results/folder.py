"""The run folder: claiming it without harming what is there, and writing it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from uqbench.errors import UsageError, describe
from uqbench.execution.store import Store
from uqbench.files import replacing, write_text
from uqbench.results.manifest import FORMAT_VERSION, differences
from uqbench.results.results import Report
from uqbench.results.stored import CELLS, save_cells, save_problem
from uqbench.scoring.scores import Scorer
from uqbench.tables.writing import write_csv

MOST_LOG = 20_000_000  # bytes
RUNS = Path("uqbench-runs")


class RunFolder:
    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path, self.manifest = path, manifest
        self.predictions = Store(path / "predictions")

    @classmethod
    def open(cls, path: Path, advice: str = "") -> "RunFolder":
        try:
            manifest = json.loads((path / "manifest.json").read_bytes())
            if manifest["format"] == "uqbench-run" and manifest["format_version"] <= FORMAT_VERSION:
                return cls(path, manifest)
            problem = "was written by a newer uqbench"
        except (OSError, ValueError, KeyError, TypeError):
            problem = "is not a run folder" if path.exists() else "does not exist"
        raise UsageError(f"{path} {problem}{advice}")

    @classmethod
    def claim(
        cls, path: Path | None, manifest: dict[str, Any], formats: Sequence[str]
    ) -> "RunFolder":
        """A folder that is new, empty, or an earlier attempt at the same run."""
        path = path or _new_folder()
        folder = cls(path, manifest | {"formats": [], "reports": []})
        if path.exists() and (path.is_file() or any(path.iterdir())):
            advice = "; name a new or empty folder with --out"
            earlier = cls.open(path, advice).manifest
            for changed in differences(earlier, manifest):
                raise UsageError(
                    f"{path} holds another run, which differs in its {changed}{advice}"
                )
            folder.manifest.update(formats=earlier["formats"], reports=earlier["reports"])
        else:
            folder._write_manifest()
        folder.add_formats(formats)
        return folder

    @property
    def finished(self) -> bool:
        return bool(self.manifest["reports"]) or (self.path / CELLS).exists()

    def log(self, output: bytes) -> None:
        """Append to `run.log`. A log that is full, or cannot be written, must not cost the run."""
        if output:
            with suppress(OSError), (self.path / "run.log").open("ab") as file:
                file.write(output * (file.tell() < MOST_LOG))

    def add_formats(self, formats: Sequence[str]) -> None:
        """Earlier formats stay, and are drawn again, so that no report contradicts the tables."""
        for name in formats:
            self._refuse_foreign(f"report.{name}")
        self.manifest["formats"] = list(dict.fromkeys([*self.manifest["formats"], *formats]))

    def write_run(self, scorers: Sequence[Scorer]) -> None:
        for number, scorer in enumerate(scorers):
            save_problem(self.path, number, scorer.problem)
        keys = save_cells(self.path, scorers)
        self._write_manifest()
        for entry in self.predictions.entries():
            if entry.stem not in keys:
                entry.unlink()

    def write_reports(self, results: Report) -> None:
        for name, table in results.tables.items():
            write_csv(self.path / f"{name}.csv", table)
        try:
            for name in (name for name in self.manifest["formats"] if name in results.reporters):
                for relative, content in self._made_by(name, results).items():
                    self._refuse_foreign(relative)
                    with replacing(self.path / relative) as file:
                        file.write(content)
                    self.manifest["reports"] = sorted({*self.manifest["reports"], relative})
        finally:
            self._write_manifest()

    def _made_by(self, reporter: str, results: Report) -> dict[str, bytes]:
        try:
            return results.files(reporter)
        except Exception as error:
            raise UsageError(
                f"the {reporter} report failed ({describe(error)}); the scores are in {self.path}"
            ) from error

    def _refuse_foreign(self, relative: str) -> None:
        path = self.path / relative
        if not path.resolve().is_relative_to(self.path.resolve()):
            raise UsageError(f"a report may not be written outside the run folder: {relative}")
        if path.exists() and relative not in self.manifest["reports"]:
            raise UsageError(f"{path} was not written by uqbench; move it, or it would be lost")

    def _write_manifest(self) -> None:
        text = json.dumps(self.manifest, indent=1, default=repr)
        write_text(self.path / "manifest.json", text + "\n")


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
