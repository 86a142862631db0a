"""`uqbench.check`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Literal

from uqbench.checking.bench import POINTS, Bench, Mistake
from uqbench.checking.checks import CHECKS
from uqbench.checking.spy import watched
from uqbench.data.dataset import Dataset
from uqbench.errors import Skip, UsageError, suggestion
from uqbench.execution.evaluate import Evaluator
from uqbench.execution.job import Job
from uqbench.plugins.records import Cell, Method
from uqbench.plugins.registry import Registry
from uqbench.procedures.drive import Procedure, drive_in_order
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
        data = Dataset(POINTS, POINTS[:, 0])
        device = evaluator.device_for(original, device, entrant.params, [data], entrant.plugin_file)
        template = Job(spied, Cell(data, entrant.params, 0, device), POINTS, entrant.plugin_file)
        procedures = [
            _finding(name, Bench(template, task, original))
            for task in original.tasks
            for name, each in CHECKS.items()
            if task == "regression" or not each.regression_only
        ]
        findings = drive_in_order(evaluator, procedures)
    return Checked(entrant.label, _without_echoes(findings))


def _without_echoes(findings: Sequence[Finding]) -> list[Finding]:
    """If a method cannot fit at all, the later checks only repeat what `shapes` or `inputs` say."""
    shapes = {finding.task: finding for finding in findings if finding.check == "shapes"}

    def echoes(finding: Finding) -> bool:
        first = shapes[finding.task]
        return (
            first.verdict != "passed"
            and finding.check not in ("shapes", "inputs")
            and finding.verdict in ("failed", "warning")
            and (finding.message in first.message or "read-only" in finding.message)
        )

    return [
        replace(each, verdict="skipped", message="mend the above first") if echoes(each) else each
        for each in findings
    ]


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
