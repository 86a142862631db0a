"""The generator's parameters. Lengths are in fiber radii; mass and contact stiffness are 1."""

from typing import NamedTuple


class Settings(NamedTuple):
    volume_fraction: float = 0.45
    fibers_per_cell: float = 4.0
    margin: float = 0.2
    """Of a cell's side, kept free along each of its edges."""
    min_spacing: float = 0.1
    contact_damping: float = 0.3
    global_damping: float = 0.005
    """What the drag on every fiber grows by in each damped step."""
    undamped_steps: float = 20.0
    fibers: float = 64.0
    incremental_damping: float = 0.005
    """The share of its velocity that a fiber loses in each damped step."""
    energy_cutoff: float = 1e-5
    """The kinetic energy per fiber at which the run ends."""


# The seven inputs, and the ranges in which every run settles.
INPUTS = {
    "volume_fraction": (0.3, 0.6),
    "fibers_per_cell": (1, 16),
    "margin": (0.0, 0.4),
    "min_spacing": (0.0, 0.2),
    "contact_damping": (0.1, 0.5),
    "global_damping": (0.001, 0.01),
    "undamped_steps": (0, 50),
}
WHOLE = ("fibers_per_cell", "undamped_steps")
OUTPUTS = ("vf_median", "vf_iqr", "cluster_share", "pocket_share")
