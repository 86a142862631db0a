import itertools

import numpy as np
import pytest
from scipy.spatial import Delaunay, KDTree

import uqbench
from uqbench_problems.composite import problem
from uqbench_problems.composite.settings import INPUTS, Settings

pytest.importorskip("numba")
from uqbench_problems.composite.descriptors import describe, triangles
from uqbench_problems.composite.generator import microstructure


@pytest.fixture(scope="module")
def corners():
    """A run at each corner of the seven inputs' ranges. One that did not settle would raise."""
    rng, settings = (
        np.random.default_rng(0),
        [Settings(*c) for c in itertools.product(*INPUTS.values())],
    )
    return [(each, microstructure(each, rng)) for each in settings]


def test_the_volume_fraction_is_kept(corners):
    for settings, made in corners:
        area, fraction = triangles(made.centres, made.side, made.side)
        assert len(area) == 128
        assert area @ fraction / made.side**2 == pytest.approx(settings.volume_fraction)
        assert 0 < fraction.min() <= fraction.max() < 1


def test_no_fibers_overlap_and_the_spacing_holds(corners):
    for settings, made in corners:
        nearest = KDTree(made.centres, boxsize=made.side).query(made.centres, k=2)[0][:, 1]
        assert nearest.min() >= 2 + settings.min_spacing - 1e-9


def test_energy_is_kept_without_damping_and_never_grows_under_it(corners):
    for settings, made in corners:
        free, damped = np.split(made.energies, [int(settings.undamped_steps)])
        assert (np.diff(damped) <= 0).all()
        assert free == pytest.approx(made.energies[0], rel=0.15)


def test_a_hexagonal_packing_has_no_spread():
    x = 2.5 * np.array([(i + j % 2 / 2, j * 3**0.5 / 2) for i in range(8) for j in range(8)])
    assert describe(x, 20, 10 * 3**0.5) == pytest.approx(
        [np.pi / (2.5**2 * 3**0.5 / 2), 0, 0, 0], abs=1e-9
    )


def test_triangles_agree_with_qhull_and_with_counting_points(corners, rng):
    for _, made in corners[::16]:
        tiled = np.vstack(
            [
                made.centres + made.side * np.array(s)
                for s in itertools.product((-1, 0, 1), repeat=2)
            ]
        )
        points = tiled[Delaunay(tiled).simplices]
        points = points[(points.mean(axis=1) // made.side == 0).all(axis=1)]
        expected = np.abs(np.linalg.det(points[:, 1:] - points[:, :1])) / 2
        inside = rng.dirichlet(np.ones(3), 4000) @ points
        covered = (KDTree(tiled).query(inside)[0] < 1).mean(axis=1)
        area, fraction = triangles(made.centres, made.side, made.side)
        assert np.sort(area) == pytest.approx(np.sort(expected))
        assert np.sort(fraction) == pytest.approx(np.sort(covered), abs=0.025)


def test_the_shipped_sample_is_what_the_documented_command_makes():
    source = problem.build(
        5, 50, "vf_iqr", **{name: p.default for name, p in problem.PHYSICS.items()}
    )
    x = source.new_inputs(5000, uqbench.derive_rng(0, "composite", "inputs"))[:4].repeat(50, axis=0)
    y, shipped = (
        source.observe(x, uqbench.derive_rng(0, "composite", "observations")),
        problem._shipped(4),
    )
    assert np.array_equal(shipped.reshape(200, 8)[:, :7], x)
    # Collisions amplify rounding, so another processor agrees in distribution only.
    assert y.reshape(4, 50).mean(axis=1) == pytest.approx(shipped[..., 7].mean(axis=1), abs=0.02)


def test_its_noise_clearly_varies_and_it_says_whose_data_it_is():
    sd = problem._shipped(500)[..., -1].std(axis=1)
    assert np.quantile(sd, 0.95) > 2 * np.quantile(sd, 0.05)
    results = uqbench.run(methods="gpr", problems="composite", repeats=1)
    assert "Training: 20,000 rows at 400 inputs" in results.render("md")
    assert "not the authors' data" in results.render("md")


def test_every_parameter_reaches_the_simulation():
    def mean(setting=""):
        return uqbench.sample(
            f"composite[target=vf_median,margin=0.3{setting}]", points=20
        ).vf_median.mean()

    changes = ("fibers=100", "incremental_damping=0.2", "energy_cutoff=1e-9", "undamped_steps=500")
    assert len({mean(), mean(), *(mean(f",{change}") for change in changes)}) == 5
    with pytest.raises(uqbench.UsageError, match="did not settle"):
        mean(",volume_fraction=0.8,min_spacing=1")
