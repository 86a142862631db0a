"""Trained networks as a function of x."""

from dataclasses import dataclass

import numpy as np

from uqbench import Cell, Floats, derive_rng
from uqbench_methods.networks.recipe import Recipe, Singles, Trainer

CHUNK_VALUES = 1_000_000


@dataclass(frozen=True, eq=False)
class Network:
    """An ensemble's members, or one network under each of a fixed set of dropout masks.

    All rows share the masks, so a prediction does not depend on what else is being predicted.
    """

    trainer: type[Trainer]
    recipe: Recipe
    weights: Singles
    masks: Singles | None
    device: str

    @classmethod
    def of(cls, trainer: type[Trainer], recipe: Recipe, weights: Singles, cell: Cell) -> "Network":
        masks = None
        if passes := cell.params.get("passes"):
            shape = passes, len(recipe.sizes) - 2, recipe.sizes[1]
            kept = derive_rng(cell.seed, "masks").random(shape) >= recipe.dropout
            masks = (kept / (1 - recipe.dropout)).astype(np.float32)
        return cls(trainer, recipe, weights, masks, cell.device)

    def __call__(self, x: Floats | Singles) -> Singles:
        """Raw outputs with shape (members or passes, n, outputs)."""
        if self.masks is None:
            return self._outputs(x, None)
        # One pass at a time: equal masks then give equal outputs to the last bit.
        return np.concatenate([self._outputs(x, mask[None]) for mask in self.masks])

    def _outputs(self, x: Floats | Singles, masks: Singles | None) -> Singles:
        members, parts = len(self.weights), []
        rows = max(64, CHUNK_VALUES // (members * max(self.recipe.sizes)))
        for start in range(0, len(x), rows):
            chunk = np.tile(x[start : start + rows].astype(np.float32), (members, 1, 1))
            parts.append(self.trainer.forward(self.recipe, self.weights, chunk, masks, self.device))
        return np.concatenate(parts, axis=1)
