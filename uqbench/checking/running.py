"""`uqbench.check`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Literal

from uqbench.checking.checks import CHECKS, POINTS, Bench, Mistake
from uqbench.checking.spy import watched
from uqbench.data.dataset import Dataset
from uqbench.errors import Skip, UsageError, suggestion
from uqbench.execution.evaluate import Evaluator
from uqbench.execution.job import Job
from uqbench.plugins.records import Cell, Method
from uqbench.plugins.registry import Registry
from uqbench.procedures.drive import Procedure, drive
from uqbench.request.entrants import entrants
from uqbench.request.request import Request

Verdict = Literal["passed", "failed", "warning", "known", "skipped"]


@dataclass(frozen=True)
class Finding:
    check: str
    task: str
    verdict: Verdict
    message: str = ""


@dataclass(frozen=True, repr=False)
class Checked:
    """True if no check failed, so that a test is `assert uqbench.check("mine")`."""

    method: str
    findings: Sequence[Finding]

    def __bool__(self) -> bool:
        return all(finding.verdict != "failed" for finding in self.findings)

    def raise_for_failures(self) -> None:
        if not self:
            raise AssertionError(repr(self))

    def __repr__(self) -> str:
        lines, task = [], ""
        for finding in self.findings:
            lines += [f"{self.method}, {finding.task}"] * (finding.task != task)
            lines.append(f"  {finding.verdict:<8} {finding.check:<16} {finding.message}".rstrip())
            task = finding.task
        return "\n".join(lines)


def check(
    method: str | Method,
    *,
    plugins: Sequence[str | PathLike[str]] = (),
    device: str = "cpu",
    jobs: int | None = None,
    timeout: float | None = 300,
    progress: bool = False,
) -> Checked:
    """Try a method on small data with known answers, and name the likely cause of each mistake."""
    asked = Request(plugins=plugins, device=device, jobs=jobs, timeout=timeout)
    entrant, *others = entrants(Registry(asked.plugins), [method])
    if others:
        raise UsageError("check takes one setting of a method, not a sweep")
    original = entrant.method
    for name in original.known_failures.keys() - CHECKS.keys():
        raise UsageError(f'known_failures: there is no check "{name}"; {suggestion(name, CHECKS)}')
    spied = replace(original, fit=partial(watched, original.fit), fit_many=None, seeded=True)
    with Evaluator(
        jobs=asked.jobs, timeout=asked.timeout, cache=False, progress=progress
    ) as evaluator:
        cell = Cell(
            Dataset(POINTS, POINTS[:, 0]),
            entrant.params,
            0,
            evaluator.device_for(original, device, entrant.plugin_file),
        )
        benches = [
            Bench(Job(spied, cell, POINTS, entrant.plugin_file), task, original)
            for task in original.tasks
        ]
        procedures = [
            _finding(name, bench)
            for bench in benches
            for name, each in CHECKS.items()
            if bench.task == "regression" or not each.regression_only
        ]
        found = dict(drive(evaluator, procedures))
    findings = [found[k] for k in sorted(found)]
    for bench in benches:  # if it cannot fit at all, the other checks only repeat that
        own = [f for f in findings if f.task == bench.task]
        if own[0].verdict != "passed":
            echoes = [
                f
                for f in own[2:]
                if f.verdict in ("failed", "warning")
                and (f.message in own[0].message or "read-only" in f.message)
            ]
            findings = [
                replace(f, verdict="skipped", message="mend the above first") if f in echoes else f
                for f in findings
            ]
    return Checked(entrant.label, findings)


def _finding(name: str, bench: Bench) -> Procedure[Finding]:
    try:
        yield from CHECKS[name].run(bench)
    except Skip as reason:
        return Finding(name, bench.task, "skipped", str(reason))
    except Mistake as mistake:
        if reason_known := bench.original.known_failures.get(name):
            return Finding(name, bench.task, "known", f"{reason_known}; {mistake}")
        return Finding(
            name, bench.task, "warning" if CHECKS[name].advisory else "failed", str(mistake)
        )
    return Finding(name, bench.task, "passed")
