from dataclasses import replace

import numpy as np
import pytest

import uqbench
from uqbench_methods.networks.folds import Folds
from uqbench_methods.networks.holdout import Errors, Widening
from uqbench_methods.networks.recipe import Recipe, as_table
from uqbench_methods.networks.relevance import scaling_by_relevance
from uqbench_methods.networks.schedule import Schedule

UNIT_VARIANCE = np.log(np.e - 1)  # before the softplus


@pytest.fixture
def data(rng):
    x = rng.uniform(-1, 1, (70, 2))
    return x, x[:, 0] ** 3 + rng.normal(0, 0.1, 70)


@pytest.mark.needs("torch", "tensorflow")
def test_the_training_losses_are_the_nll_of_all_the_rows():
    import torch

    from uqbench_methods.networks.keras_loop import mean_loss
    from uqbench_methods.networks.torch_parts import total_loss

    recipe, outputs = Recipe((1, 2), "normal"), np.float32([[k, UNIT_VARIANCE] for k in range(3)])
    exact = np.float32([[k, 0, 1] for k in range(3)])
    replicated = np.float32([[1, 4, 2], [1, 0, 1], [9, 9, 0]])  # y = −1, 3; y = 1; padding
    for targets, nll in ((exact, 0.918939), (replicated, 0.918939 + (1 + 9 + 0) / 6)):
        stacked = (torch.tensor(a.T[None]) for a in (outputs, targets))
        assert float(mean_loss(recipe, outputs, targets)) + 0.918939 == pytest.approx(nll, abs=1e-6)
        assert float(total_loss(recipe, *stacked)) + 0.918939 == pytest.approx(nll, abs=1e-6)


@pytest.mark.needs("tensorflow")
def test_the_compiled_loop_trains_as_model_fit_does_and_compiles_once(data, rng):
    from uqbench_methods.networks.keras_loop import KerasLoop, _network, keras

    (x, y), recipe = data, Recipe((2, 5, 5, 2), "normal", "elu", "rmsprop")
    start, table = (
        recipe.initial_weights(rng),
        as_table(x, np.column_stack([y, 0 * y]), np.ones(70)),
    )
    batches = np.tile(np.minimum(np.arange(96), 70), 4).reshape(1, -1, 32)
    for _ in range(2):  # the second fit must start afresh
        loop = KerasLoop(recipe, start[None], table, [], "cpu")
        loop.advance(batches, np.full(12, 0.001))

    def nll(y, outputs):
        variance = keras.ops.softplus(outputs[:, 1])
        return (keras.ops.log(variance) + (y - outputs[:, 0]) ** 2 / variance) / 2

    model = keras.Sequential(
        [keras.Input((2,)), *(keras.layers.Dense(5, "elu") for _ in "12"), keras.layers.Dense(2)]
    )
    model.set_weights(_network(recipe, "cpu")._split(start))
    model.compile(keras.optimizers.RMSprop(0.001), nll)
    model.fit(x, y, batch_size=32, epochs=4, shuffle=False, verbose=0)
    expected = np.concatenate([w.ravel() for w in model.get_weights()])
    assert np.abs(expected - start).max() > 0.01
    assert loop.weights()[0] == pytest.approx(expected, abs=1e-5)
    assert _network(recipe, "cpu").train.experimental_get_tracing_count() == 1


@pytest.mark.needs("torch")
@pytest.mark.parametrize("adversarial", [0, 0.05])
def test_a_stack_trains_as_separate_torch_modules_do(data, rng, adversarial):
    import torch

    from uqbench_methods.networks.torch_stack import TorchStack

    recipe = Recipe((2, 6, 2), "normal", weight_decay=0.1, clip_norm=0.5, adversarial=adversarial)
    starts = np.stack([recipe.initial_weights(rng) for _ in range(2)])
    stack = TorchStack(
        recipe,
        starts,
        as_table(data[0], np.column_stack([data[1], np.zeros(70)]), np.ones(70)),
        [],
        "cpu",
    )
    stack.advance(np.tile(np.arange(70), (2, 5, 1)), np.full(5, 0.01))
    x, y = (torch.tensor(a, dtype=torch.float32) for a in data)
    for start, trained in zip(starts, stack.weights(), strict=True):
        w = torch.tensor(start, requires_grad=True)
        optimizer = torch.optim.AdamW([w], 0.01, betas=(0.9, 0.99), weight_decay=0.1)

        def loss(x, w=w):
            out = (
                torch.nn.functional.silu(x @ w[:12].view(2, 6) + w[12:18]) @ w[18:30].view(6, 2)
                + w[30:]
            )
            return torch.nn.functional.gaussian_nll_loss(
                out[:, 0], y, torch.nn.functional.softplus(out[:, 1])
            )

        for _ in range(5):
            slope = torch.autograd.grad(loss(x.requires_grad_()), x)[0]
            moved = (x + adversarial * (x.amax(0) - x.amin(0)) * slope.sign()).detach()
            w.grad = torch.autograd.grad((loss(x) + loss(moved)) / 2, w)[0]
            torch.nn.utils.clip_grad_norm_([w], 0.5)
            optimizer.step()
        assert trained == pytest.approx(w.detach().numpy(), abs=1e-5)


@pytest.mark.needs("torch")
def test_ensemble_members_differ_and_seeds_share_none(data):
    zero, again, one = (
        uqbench.fit("ensemble", *data, seed=s, epochs=20)(data[0]).means for s in (0, 0, 1)
    )
    members = np.vstack([zero, one])
    assert np.array_equal(zero, again)
    assert (np.abs(members[:, None] - members).max(axis=2) > 1e-3).sum() == 10 * 9


@pytest.mark.needs("torch")
def test_dropout_is_the_only_source_of_its_epistemic_variance(data):
    on, off = (uqbench.fit("mc-dropout", *data, dropout=p, epochs=20)(data[0]) for p in (0.5, 0))
    assert on.epistemic_var.min() > 0
    assert not off.epistemic_var.any()


@pytest.mark.needs("torch")
def test_the_slides_network_has_their_size_and_no_noise_output(data, rng):
    assert len(Recipe((1, 512, 512, 1), "squared").initial_weights(rng)) == 264_193
    prediction = uqbench.fit("mc-dropout-slides", *data, epochs=30)(data[0])
    assert prediction.aleatoric_var is None
    assert np.corrcoef(prediction.mean, data[1])[0, 1] > 0.9


@pytest.mark.needs("tensorflow")
def test_the_papers_recipe_scores_what_plain_keras_does():
    ranking = uqbench.run(
        methods=["pnn-paper[depth=4,width=6]", "pnn-paper"],
        problems=["cubic", "ishigami"],
        repeats=10,
        jobs=1,
    ).scores
    medians = ranking.groupby(["problem", "method"])[["kl", "r2", "interval_corr"]].median()
    for row, low, high in (
        (("cubic", "pnn-paper[depth=4,width=6]"), [0.10, 0.93, 0.51], [0.18, 0.98, 0.75]),
        (("ishigami", "pnn-paper"), [0.49, 0.87, 0.55], [1.01, 0.94, 0.75]),
    ):
        assert medians.loc[row].between(low, high).all(), medians.loc[row]


@pytest.mark.parametrize("members", [1, 2, 5, 40])
@pytest.mark.parametrize("group_size", [1, 7])
def test_no_network_trains_on_a_unit_that_judges_it(rng, members, group_size):
    units = np.arange(100) // group_size
    folds = Folds.draw(units, members, rng)
    for train, held in zip(folds.train, folds.held, strict=False):
        assert not set(units[train[train < 100]]) & set(units[held])
    if members in (1, 5) and group_size == 1:
        assert set(folds.train[-members:].ravel()) == set(range(100))


def test_every_row_comes_once_in_every_epoch(rng):
    schedule = Schedule(10, 4, 3, 0.1, False)
    batches = schedule.batches(np.arange(10)[None], range(3), 99, [rng]).reshape(3, 12)
    assert (np.sort(batches) == [*range(10), 99, 99]).all()
    assert len({tuple(epoch) for epoch in batches}) == 3


@pytest.mark.needs("torch", "tensorflow")
def test_keras_and_torch_carry_out_the_default_recipe_alike(data, rng):
    from uqbench_methods.networks.keras_loop import KerasLoop
    from uqbench_methods.networks.torch_stack import TorchStack

    recipe = Recipe((2, 6, 6, 2), "normal", sines=3, averaged=True, beta=0.5)
    start, x = recipe.initial_weights(rng)[None], np.float32(data[0])[None]
    table = as_table(data[0], np.column_stack([data[1], np.zeros(70)]), np.ones(70))
    batches, rates, outputs = rng.integers(70, size=(1, 8, 32)), np.full(8, 0.01), []
    for trainer in (KerasLoop, TorchStack):
        stack = trainer(recipe, start, table, [], "cpu")
        stack.advance(batches, rates)
        outputs.append(trainer.forward(recipe, stack.weights(), x, None, "cpu"))
    assert outputs[0] == pytest.approx(outputs[1], abs=1e-3)

    single, path = TorchStack(replace(recipe, averaged=False), start, table, [], "cpu"), []
    for step in range(8):
        single.advance(batches[:, step : step + 1], rates[:1])
        path.append(single.weights())
    assert stack.weights() == pytest.approx(np.mean(path, axis=0), abs=1e-6)


def test_inputs_are_scaled_by_how_fast_the_response_changes_along_them(rng):
    x = rng.random((250, 4)) * [1, 1e3, 1e-3, 1]
    y = np.sin(15 * x[:, 0]) + x[:, 1] / 1e3 + rng.normal(0, 0.1, 250)
    doubled = uqbench.Dataset(x.repeat(2, axis=0), y.repeat(2))
    fast, slow, *idle = gains = x.std(axis=0) / scaling_by_relevance(doubled, 300).x_scale
    assert fast > 1 > slow > max(idle)
    once = scaling_by_relevance(uqbench.Dataset(x, y), 300)
    assert x.std(axis=0) / once.x_scale == pytest.approx(gains, rel=1e-3)


@pytest.mark.parametrize("heavy", [False, True])
def test_widening_finds_the_errors_size_and_tails_and_keeps_the_total(rng, heavy):
    error = 2 * (rng.laplace(0, 0.5**0.5, 4000) if heavy else rng.normal(size=4000))
    none, ones = np.zeros(4000), np.ones(4000)
    widening = Widening.learn(Errors(error, none, ones, none, ones))
    _, variances = widening.apply(np.zeros((5, 1)), np.ones((5, 1)))
    assert variances.mean() == pytest.approx(4, rel=0.1)
    assert (widening.tail > 0.6) == heavy


def test_a_noise_that_collapses_between_scarce_inputs_is_not_believed(rng):
    noise = rng.uniform(0.5, 2, 20)
    error, none = rng.normal(0, np.sqrt(noise / 50)), np.zeros(20)
    widening = Widening.learn(Errors(error, noise, noise, none, np.ones(20)))
    _, [(collapsed, large)] = widening.apply(np.zeros((1, 2)), np.array([[1e-6, 2]]))
    assert 0.35 < collapsed < 1
    assert large == pytest.approx(2, rel=0.15)
