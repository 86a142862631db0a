"""A periodic two-dimensional discrete-element model of fibers that push each other apart."""

import math

import numpy as np

from uqbench import Floats, Ints
from uqbench_problems.composite.compiling import compiled
from uqbench_problems.composite.settings import Settings

STEP = 0.2
MOST_STEPS = 50_000
MOST_DRAG = 0.3  # any more, and the last overlaps would only creep apart
SWELLING = 1.005  # contact starts this much early, so that the last overlaps end in finite time
SKIN = 1.0  # how much beyond contact the neighbour list looks


@compiled
def box_side(s: Settings) -> float:
    return math.sqrt(s.fibers * math.pi / s.volume_fraction)


@compiled
def seed_fibers(s: Settings, draws: Floats) -> Floats:
    """Fill cells in random order, inside their margins. `draws` is uniform, (3 × fibers, 2)."""
    fibers, per_cell = int(s.fibers), round(s.fibers_per_cell)
    across = math.ceil(math.sqrt(fibers / per_cell))
    cells = np.argsort(draws[fibers : fibers + across**2, 0])
    x = s.margin + (1 - 2 * s.margin) * draws[:fibers]
    for i in range(fibers):
        x[i, 0] += cells[i // per_cell] % across
        x[i, 1] += cells[i // per_cell] // across
    return x * (box_side(s) / across)


@compiled
def settle(s: Settings, x: Floats, energies: Floats) -> int:
    """Move the centres `x` by velocity Verlet until they rest, and give the steps taken, or −1.

    The fibers run with a radius enlarged by half the minimum spacing; taking the true radius at
    the end leaves that spacing. `energies` receives the total energy of as many steps as it holds.
    """
    side, apart = box_side(s), 2 + s.min_spacing
    reach, undamped = apart * SWELLING, round(s.undamped_steps)
    v, force = np.zeros_like(x), np.zeros_like(x)
    pairs, listed_at = np.empty((len(x) ** 2 // 2, 2), dtype=np.int64), x.copy()
    count = _list_neighbours(x, side, reach + SKIN, pairs)
    _contact_forces(x, v, side, reach, 0.0, pairs[:count], force)
    for step in range(MOST_STEPS):
        damped, moved = step >= undamped, 0.0
        for i in range(len(x)):
            for k in range(2):
                v[i, k] += STEP / 2 * force[i, k]
                x[i, k] += STEP * v[i, k]
            moved = max(moved, (x[i, 0] - listed_at[i, 0]) ** 2 + (x[i, 1] - listed_at[i, 1]) ** 2)
        if moved > (SKIN / 2) ** 2:
            count, listed_at[:] = _list_neighbours(x, side, reach + SKIN, pairs), x
        dashpot = s.contact_damping if damped else 0.0
        potential, deepest = _contact_forces(x, v, side, reach, dashpot, pairs[:count], force)
        drag = min(s.global_damping * (step - undamped + 1), MOST_DRAG)
        kept = math.exp(-drag * STEP) * (1 - s.incremental_damping) if damped else 1.0
        kinetic = 0.0
        for i in range(len(x)):
            for k in range(2):
                v[i, k] = kept * (v[i, k] + STEP / 2 * force[i, k])
                kinetic += v[i, k] ** 2 / 2
        if step < len(energies):
            energies[step] = kinetic + potential
        if damped and kinetic < s.energy_cutoff * len(x) and reach - deepest >= apart:
            x %= side
            return step + 1
    return -1


@compiled
def wrapped(gap: float, side: float) -> float:
    """To the nearest periodic image."""
    return float(gap - side * np.rint(gap * (1 / side)))


@compiled
def _list_neighbours(x: Floats, side: float, within: float, pairs: Ints) -> int:
    count, squared, across, up = 0, np.empty(len(x)), x[:, 0].copy(), x[:, 1].copy()
    for i in range(len(x)):
        for j in range(i):  # a loop of its own, without branches, so that it is vectorised
            squared[j] = (
                wrapped(across[i] - across[j], side) ** 2 + wrapped(up[i] - up[j], side) ** 2
            )
        for j in range(i):
            if squared[j] < within**2:
                pairs[count, 0], pairs[count, 1] = i, j
                count += 1
    return count


@compiled
def _contact_forces(
    x: Floats, v: Floats, side: float, reach: float, dashpot: float, pairs: Ints, force: Floats
) -> tuple[float, float]:
    """A linear spring and dashpot along each overlap. Gives their energy and the deepest."""
    force[:] = 0
    potential = deepest = 0.0
    for k in range(len(pairs)):
        i, j = pairs[k, 0], pairs[k, 1]
        dx, dy = wrapped(x[i, 0] - x[j, 0], side), wrapped(x[i, 1] - x[j, 1], side)
        if 0 < dx**2 + dy**2 < reach**2:
            distance = math.sqrt(dx**2 + dy**2)
            dx, dy, overlap = dx / distance, dy / distance, reach - distance
            push = overlap - dashpot * ((v[i, 0] - v[j, 0]) * dx + (v[i, 1] - v[j, 1]) * dy)
            force[i, 0] += push * dx
            force[i, 1] += push * dy
            force[j, 0] -= push * dx
            force[j, 1] -= push * dy
            potential, deepest = potential + overlap**2 / 2, max(deepest, overlap)
    return potential, deepest
