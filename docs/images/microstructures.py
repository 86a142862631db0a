"""Draws microstructures.png: replicates of two settings, side by side."""

from pathlib import Path

import numpy as np
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from uqbench_problems.composite.generator import microstructure
from uqbench_problems.composite.settings import Settings

ROWS = {
    "1 fiber per cell": Settings(fibers_per_cell=1, undamped_steps=0),
    "12 fibers per cell": Settings(fibers_per_cell=12, margin=0.35, undamped_steps=0),
}
rng, figure = np.random.default_rng(0), Figure(figsize=(9, 4.2), layout="constrained")
for row, (label, settings) in zip(figure.subplots(2, 5), ROWS.items(), strict=True):
    row[0].set_ylabel(label)
    for axes in row:
        made = microstructure(settings, rng)
        tiled = np.vstack([made.centres + made.side * (np.array(s) - 1) for s in np.ndindex(3, 3)])
        axes.add_collection(
            EllipseCollection(
                2,
                2,
                0,
                units="xy",
                offsets=tiled,
                offset_transform=axes.transData,
                color="#0072B2",
                linewidth=0,
            )
        )
        axes.set(xlim=(0, made.side), ylim=(0, made.side), xticks=[], yticks=[], aspect=1)
        axes.set_title(f"vf_iqr {made.descriptors['vf_iqr']:.3f}", size=10)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
