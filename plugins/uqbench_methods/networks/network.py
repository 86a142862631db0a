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

    def __call__(self, x: Floats) -> Singles:
        """Raw outputs with shape (members or passes, n, outputs)."""
        outputs = self.each(np.broadcast_to(x.astype(np.float32), (len(self.weights), *x.shape)))
        return outputs.reshape(-1, *outputs.shape[2:])

    def each(self, x: Singles) -> Singles:
        """Outputs (passes, networks, n, outputs) for each network's own x, (networks, n, d)."""
        rows = max(64, CHUNK_VALUES // (len(x) * max(self.recipe.sizes)))
        chunks = np.split(x, range(rows, x.shape[1], rows), axis=1)
        # One pass at a time: equal masks then give equal outputs to the last bit.
        passes = [
            [self.trainer.forward(self.recipe, self.weights, c, mask, self.device) for c in chunks]
            for mask in ([None] if self.masks is None else self.masks[:, None])
        ]
        return np.stack([np.concatenate(parts, axis=1) for parts in passes])
