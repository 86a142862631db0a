"""Running many procedures in step, so that their fits are batched, cached and parallel."""

from collections.abc import Generator, Iterator, Sequence
from typing import TypeVar

from uqbench.execution.evaluate import Evaluator
from uqbench.execution.job import Job, Outcome

T = TypeVar("T")
Procedure = Generator[Sequence[Job], Sequence[Outcome], T]
"""Yields jobs, is sent their outcomes, and in the end returns its result."""


def drive(evaluator: Evaluator, procedures: Sequence[Procedure[T]]) -> Iterator[tuple[int, T]]:
    """The position and result of each procedure, as it ends."""
    asked: dict[int, Sequence[Job]] = {}

    def advance(k: int, outcomes: Sequence[Outcome] | None) -> Iterator[tuple[int, T]]:
        try:
            asked[k] = next(procedures[k]) if outcomes is None else procedures[k].send(outcomes)
        except StopIteration as stop:
            yield k, stop.value

    for k in range(len(procedures)):
        yield from advance(k, None)
    while asked:
        places = [(k, i, len(jobs)) for k, jobs in asked.items() for i in range(len(jobs))]
        jobs = [job for jobs in asked.values() for job in jobs]
        answers: dict[int, dict[int, Outcome]] = {k: {} for k in asked}
        asked.clear()
        for position, outcome in evaluator.evaluate(jobs):
            k, i, wanted = places[position]
            answers[k][i] = outcome
            if len(answers[k]) == wanted:
                yield from advance(k, [each for _, each in sorted(answers.pop(k).items())])
