"""The whole procedure behind one row of a table: plain or tuned, and perhaps calibrated."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from uqbench.arrays import Floats
from uqbench.data.dataset import Dataset
from uqbench.data.seeds import derive_rng, derive_seed
from uqbench.data.source import Split, split_by_input
from uqbench.errors import Skip
from uqbench.execution.job import Job, Outcome
from uqbench.plugins.records import Cell
from uqbench.procedures.calibration import calibration_share, fit_calibrated
from uqbench.procedures.drive import Procedure
from uqbench.procedures.tuning import VALIDATION_SHARE, fit_plainly, fit_tuned
from uqbench.request.entrants import Entrant


@dataclass(frozen=True, eq=False)
class Fitter:
    """For one repeat of one problem. All methods share its validation and calibration inputs."""

    seed: int
    level: float
    devices: Mapping[str, str]
    """By entrant's label."""
    _splits: dict[tuple[Dataset, str], Split] = field(default_factory=dict)

    def __call__(
        self,
        entrant: Entrant,
        train: Dataset,
        queries: Floats,
        extra_queries: Mapping[str, Floats] | None = None,
        weights: Floats | None = None,
        pretrain: Dataset | None = None,
    ) -> Procedure[Outcome]:
        # A sweep's rows share their seeds, so that they differ by their settings alone.
        seed = derive_seed(self.seed, entrant.method.name)
        cell = Cell(train, entrant.params, seed, self.devices[entrant.label], weights, pretrain)
        job = Job(entrant.method, cell, queries, entrant.plugin_file, extra_queries or {})

        def fit(job: Job) -> Procedure[Outcome]:
            if not entrant.grid:
                return fit_plainly(job)
            return fit_tuned(
                job, entrant.grid, self._split(job.cell.train, "tune", VALIDATION_SHARE)
            )

        try:
            if weights is not None and (entrant.grid or entrant.calibration):
                raise Skip("a fit with sample weights cannot be tuned or calibrated")
            if not entrant.calibration:
                return (yield from fit(job))
            split = self._split(train, "calibrate", calibration_share(train, self.level))
            job = replace(job, cell=replace(cell, train=split.train))
            return (
                yield from fit_calibrated(job, split.test, entrant.calibration, self.level, fit)
            )
        except Skip as reason:
            return Outcome("skipped", message=str(reason))

    def _split(self, data: Dataset, purpose: str, share: float) -> Split:
        if data.units.max() == 0:
            raise Skip(f"too few distinct inputs to {purpose}")
        if (data, purpose) not in self._splits:
            self._splits[data, purpose] = split_by_input(
                data, share, derive_rng(self.seed, purpose)
            )
        return self._splits[data, purpose]
