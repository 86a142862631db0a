"""The GPU path: its logic on any machine, and the real thing where there is a CUDA device."""

import numpy as np
import pytest

import uqbench
from uqbench.plugins.registry import Registry
from uqbench_methods.networks.recipe import Recipe, as_table
from uqbench_methods.networks.schedule import Schedule

pytestmark = pytest.mark.needs("torch")
RECIPES = [
    Recipe((2, 8, 8, 2), "normal", sines=4, averaged=True, beta=0.5, clip_norm=1, weight_decay=0.1),
    Recipe((2, 8, 2), "normal", dropout=0.2, adversarial=0.05),
    Recipe((2, 8, 2), "classes"),
]


class Recorded:
    """Stands in for a CUDA graph: it records one step's operations with their very arguments, and
    from then on repeats them. What the step reads from Python is frozen, as in a capture."""

    operations = None

    def __call__(self, step):
        import torch
        from torch.utils._python_dispatch import TorchDispatchMode

        class Recorder(TorchDispatchMode):
            def __torch_dispatch__(self, function, types, args=(), kwargs=None):
                assert "_local_scalar_dense" not in str(function), (
                    "a capture cannot wait for a value"
                )
                operations.append((function, args, kwargs or {}, function(*args, **kwargs or {})))
                return operations[-1][-1]

        if self.operations is None:
            operations = self.operations = []
            with Recorder():
                return step()
        with torch.no_grad():
            for function, args, kwargs, out in self.operations:
                new = function(*args, **kwargs)
                if torch.is_tensor(out) and new.data_ptr() != out.data_ptr():
                    out.data.copy_(new)


@pytest.fixture
def stack_of(monkeypatch, rng):
    from uqbench_methods.networks import torch_stack

    monkeypatch.setattr(torch_stack, "RESIDENT", ("cpu", "cuda"))
    share = rng.random(50)
    table = as_table(rng.normal(size=(50, 2)), np.column_stack([share, 1 - share]), np.ones(50))

    def make(recipe, replayed=lambda: lambda step: step(), device="cpu", seeds=(0, 1, 2)):
        monkeypatch.setattr(torch_stack, "Replayed", replayed)
        rngs = [np.random.default_rng(seed) for seed in seeds]
        start = np.stack([recipe.initial_weights(each) for each in rngs])
        return torch_stack.TorchStack(recipe, start, table, rngs, device)

    return make


def trained(stack):
    schedule, networks = Schedule(50, 16, 6, 0.01, annealed=True), len(stack.weights())
    for epochs in schedule.stretches(2):
        batches = stack.batches(schedule, np.tile(np.arange(50), (networks, 1)), epochs)
        stack.advance(batches, schedule.rates(epochs))
    return stack.weights()


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recorded_step_trains_as_a_live_one_whatever_its_stack_mates(stack_of, recipe):
    live = trained(stack_of(recipe))
    assert np.abs(live - stack_of(recipe).weights()).max() > 0.03
    assert trained(stack_of(recipe, Recorded)) == pytest.approx(live, abs=1e-6)
    assert trained(stack_of(recipe, seeds=[2]))[0] == pytest.approx(live[2], abs=1e-4)


def test_the_device_shuffles_every_row_once_into_every_epoch(stack_of):
    rows = np.arange(30).reshape(3, 10)
    batches = stack_of(RECIPES[0]).batches(Schedule(10, 4, 5, 0.1, False), rows, range(5))
    epochs = batches.numpy().reshape(3, 5, 12)
    assert (np.sort(epochs[..., :10]) == rows[:, None]).all()
    assert (epochs[..., 10:] == 50).all()
    assert len(np.unique(epochs.reshape(15, 12) % 10, axis=0)) == 15


def test_the_streams_are_splitmix64(rng):
    from uqbench_methods.networks.gpu import Streams

    streams = Streams([rng], "cpu")
    streams._states.fill_(1234567)
    words = np.hstack([streams.take(2).numpy(), streams.take(1).numpy()]).view(np.uint64)
    assert words.tolist() == [[6457827717110365317, 3203168211198807973, 9817491932198370423]]


@pytest.mark.parametrize(
    ("name", "inputs", "fits", "changes", "gains"),
    [
        ("ensemble", 300, 1, {}, False),
        ("ensemble", 300, 10, {}, True),
        ("ensemble", 300, 1, {"members": 100}, True),
        ("ensemble", 300, 10, {"epochs": 5}, False),
        ("pnn", 300, 100, {}, False),
        ("pnn", 300, 1, {"width": 512}, True),
        ("hetgp", 300, 100, {}, False),
        ("hetgp", 2000, 1, {}, True),
    ],
)
def test_which_jobs_auto_sends_to_a_gpu(rng, name, inputs, fits, changes, gains):
    method = Registry().get(uqbench.Method, name)
    params = {name: param.default for name, param in method.params.items()} | changes
    data = uqbench.Dataset(rng.random((inputs, 2)), rng.random(inputs))
    assert method.gains_from_gpu(params, [data] * fits) == gains


@pytest.mark.gpu
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_cuda_graph_trains_as_the_cpu_does(stack_of, recipe):
    from uqbench_methods.networks.gpu import Replayed

    assert trained(stack_of(recipe, Replayed, "cuda")) == pytest.approx(
        trained(stack_of(recipe)), abs=1e-3
    )


@pytest.mark.gpu
@pytest.mark.parametrize(
    "method",
    [
        "ensemble",
        "mc-dropout",
        "bnn-vi",
        pytest.param("hetgp", marks=pytest.mark.needs("gpytorch")),
    ],
)
def test_scores_on_a_gpu_agree_with_the_cpus_within_their_spread(method):
    runs = [
        uqbench.run(methods=method, problems="ishigami", repeats=5, device=device).scores
        for device in ("cpu", "cuda")
    ]
    cpu, cuda = (scores[scores.method == method] for scores in runs)
    assert set(cuda.device + " " + cuda.status) == {"cuda ok"}
    for metric in ("kl_true", "rmse", "coverage"):
        spread = np.hypot(cpu[metric].sem(), cuda[metric].sem())
        assert abs(cpu[metric].mean() - cuda[metric].mean()) < 3 * spread
