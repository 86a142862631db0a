import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uqbench import Dataset, derive_seed, split_by_input
from uqbench.data.source import uci_source

SEEDS = st.integers(0, 10**6)


def inputs(data):
    return set(map(tuple, data.x))


@given(SEEDS, st.integers(1, 4))
def test_replicates_agree_with_pandas(seed, d):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(-1, 2, (40, d)) * rng.choice([-1.0, 1.0], (40, d)), rng.normal(size=40)
    ours, groups = Dataset(x, y).replicates, pd.Series(y).groupby(list(x.T))
    assert np.array_equal(ours.x[ours.index], x)
    assert ours.count.tolist() == groups.size().tolist()
    assert ours.mean == pytest.approx(groups.mean().to_numpy())
    assert ours.var == pytest.approx(groups.var(ddof=0).to_numpy())
    assert ours.range == pytest.approx((groups.max() - groups.min()).to_numpy())


def test_arrays_are_read_only_copies_even_after_pickling():
    x = np.zeros((2, 1))
    data = pickle.loads(pickle.dumps(Dataset(x, [1, 2])))
    assert x.flags.writeable
    assert not any(a.flags.writeable for a in (data.x, data.y, data.replicates.mean))


@given(SEEDS)
def test_no_input_straddles_a_split_and_row_order_does_not_matter(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((50, 2)).repeat(rng.integers(1, 10, 50), axis=0)
    data = Dataset(x, rng.normal(size=len(x)))
    split = split_by_input(data, 0.2, np.random.default_rng(seed))
    shuffled = split_by_input(data.take(rng.permutation(len(x))), 0.2, np.random.default_rng(seed))
    assert not inputs(split.train) & inputs(split.test)
    assert (len(split.test.replicates), len(split.train) + len(split.test)) == (10, len(x))
    assert inputs(shuffled.test) == inputs(split.test)


@given(SEEDS)
def test_splits_keep_the_share_of_each_class(seed):
    data = Dataset(np.arange(100)[:, None], np.repeat([0, 1, 2], [80, 15, 5]), tuple("abc"))
    assert np.bincount(split_by_input(data, 0.2, np.random.default_rng(seed)).test.y).tolist() == [
        16,
        3,
        1,
    ]


@given(SEEDS)
def test_groups_and_the_inputs_that_they_share_stay_together(seed):
    rng, groups = np.random.default_rng(seed), np.arange(60) // 3
    x = np.arange(60.0)
    x[3::6] = x[::6]
    split = split_by_input(Dataset(x[:, None], x, groups=groups), 0.2, rng)
    assert not set(split.train.groups) & set(split.test.groups)
    assert not inputs(split.train) & inputs(split.test)


def test_groups_that_all_share_their_inputs_are_split_by_group(rng):
    data = Dataset(np.arange(60)[:, None] % 6, np.zeros(60), groups=np.arange(60) // 6)
    split = split_by_input(data, 0.2, rng)
    assert (len(set(split.train.groups)), len(set(split.test.groups))) == (8, 2)


def test_the_uci_splits_are_the_literatures(rng):
    source, state = (
        uci_source(Dataset(np.arange(308)[:, None], np.arange(308))),
        np.random.RandomState(1),
    )
    for _ in range(20):
        assert (
            source.split(rng).train.y.tolist()
            == state.choice(range(308), 308, replace=False)[:277].tolist()
        )


def test_neighbouring_seeds_share_no_stream():
    assert len({derive_seed(seed, "member", k) for seed in range(30) for k in range(30)}) == 900
