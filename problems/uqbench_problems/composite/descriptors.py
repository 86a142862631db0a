"""A microstructure's descriptors, from the fiber volume fraction in each Delaunay triangle."""

import math

import numpy as np

from uqbench import Floats
from uqbench_problems.composite.compiling import compiled

CLUSTER, POCKET = 1.25, 0.75  # local volume fractions, relative to the whole's
NEAR = 10.0  # radii; neighbours are first sought within this distance


@compiled
def describe(x: Floats, width: float, height: float) -> Floats:
    """The median and interquartile range, and the area shares of clusters and of pockets."""
    area, fraction = triangles(x, width, height)
    if abs(area.sum() / (width * height) - 1) > 1e-6:
        return np.full(4, np.nan)
    whole, ordered = len(x) * math.pi / area.sum(), np.sort(fraction)
    low, median, high = np.interp(
        np.array([0.25, 0.5, 0.75]), np.linspace(0, 1, len(area)), ordered
    )
    clusters, pockets = (
        area[fraction >= CLUSTER * whole].sum(),
        area[fraction <= POCKET * whole].sum(),
    )
    return np.array([median, high - low, clusters / area.sum(), pockets / area.sum()])


@compiled
def triangles(x: Floats, width: float, height: float) -> tuple[Floats, Floats]:
    """The area and volume fraction of each periodic Delaunay triangle, for fibers of radius 1.

    Walking around each fiber costs a tenth of triangulating nine copies of the box with Qhull.
    """
    found, count = np.empty((2 * len(x) + 32, 2)), 0
    around = np.empty((25 * len(x), 2))
    for i in range(len(x)):
        within, added = NEAR, -1
        while added < 0 and within < 4 * max(width, height):
            seen = _gather(x, i, width, height, within, around)
            added, within = _walk_around(around[:seen], within, found[count:]), 2 * within
        count += max(added, 0)
    return found[:count, 0].copy(), found[:count, 1] / found[:count, 0]


@compiled
def _gather(x: Floats, i: int, width: float, height: float, within: float, around: Floats) -> int:
    """The offsets from fiber i to every periodic image within a distance."""
    seen, copies = 0, min(int(within / min(width, height) + 0.5), 2)
    for j in range(len(x)):
        dx, dy = x[j, 0] - x[i, 0], x[j, 1] - x[i, 1]
        dx, dy = dx - width * np.rint(dx / width), dy - height * np.rint(dy / height)
        for a in range(-copies, copies + 1):
            for b in range(-copies, copies + 1):
                if 0 < (dx + a * width) ** 2 + (dy + b * height) ** 2 < within**2:
                    around[seen, 0], around[seen, 1] = dx + a * width, dy + b * height
                    seen += 1
    return seen


@compiled
def _walk_around(around: Floats, within: float, found: Floats) -> int:
    """Record the area and fiber area of the triangles whose leftmost corner is the origin.

    Gives their number, or −1 if a fiber beyond `within` could change them.
    """
    if len(around) == 0:
        return -1
    first = j = int(np.argmin(around[:, 0] ** 2 + around[:, 1] ** 2))  # always a neighbour
    added = 0
    for _ in range(min(len(found), 32)):
        ax, ay, k, least = around[j, 0], around[j, 1], -1, np.inf
        for other in range(len(around)):  # the next corner sees the edge under the widest angle
            bx, by = around[other, 0], around[other, 1]
            cross, dot = ax * by - ay * bx, bx * (bx - ax) + by * (by - ay)
            if cross > 1e-9 and dot < least * cross:
                k, least = other, dot / cross
        if k < 0 or math.sqrt((ax**2 + ay**2) * (1 + least**2)) + 1 > within:  # the circumdiameter
            return -1
        bx, by = around[k, 0], around[k, 1]
        if ax + ay / math.pi > 0 and bx + by / math.pi > 0:  # slanted, so that no lattice ties
            # The corners hold half a disc between them; other discs may bulge across the edges.
            bulges = (
                _bulges(around, 0, 0, ax, ay)
                + _bulges(around, ax, ay, bx, by)
                + _bulges(around, bx, by, 0, 0)
            )
            found[added, 0], found[added, 1] = (ax * by - ay * bx) / 2, math.pi / 2 + bulges
            added += 1
        if (j := k) == first:
            return added
    return -1


@compiled
def _bulges(around: Floats, ax: float, ay: float, bx: float, by: float) -> float:
    """The fiber area that crosses the edge from a to b leftwards, less what crosses rightwards."""
    length = math.hypot(bx - ax, by - ay)
    ux, uy, total = (bx - ax) / length, (by - ay) / length, 0.0
    for k in range(-1, len(around)):
        dx, dy = (-ax, -ay) if k < 0 else (around[k, 0] - ax, around[k, 1] - ay)
        left = ux * dy - uy * dx
        if abs(left) < 1 and 0.5 < ux * dx + uy * dy < length - 0.5:
            total -= math.copysign(math.acos(abs(left)) - abs(left) * math.sqrt(1 - left**2), left)
    return total
