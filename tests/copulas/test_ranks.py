import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastcop.copulas import kendall_tau, pobs
from fastcop.copulas._ranks import tau_influence

TIED = arrays(
    float,
    st.tuples(st.integers(2, 80), st.integers(2, 4)),
    elements=st.sampled_from([-np.inf, -0.0, 0.0, 1.0, np.nan]) | st.floats(-5, 5),
)


@given(TIED)
def test_pobs_are_average_ranks_over_n_plus_one(x):
    expected = stats.rankdata(x, axis=0, nan_policy="omit") / ((~np.isnan(x)).sum(axis=0) + 1)
    assert_array_equal(pobs(x), expected)


@given(TIED)
def test_tau_b_equals_a_count_over_all_pairs(x):
    tau = kendall_tau(x, missing="drop")
    both = x[~np.isnan(x[:, :2]).any(axis=1), :2]
    signs = (both[:, None] > both).astype(float) - (both[:, None] < both)
    products = np.einsum("ija,ijb->ab", signs, signs)
    with np.errstate(invalid="ignore"):
        expected = products[0, 1] / np.sqrt(products[0, 0] * products[1, 1])
    assert_allclose([tau[0, 1], tau[1, 0]], expected, atol=1e-15)


@pytest.mark.parametrize("n", [8, 9, 64, 65, 4097, 50_000])
def test_tau_equals_scipys_at_every_depth_of_the_tree(n):
    x = np.random.default_rng(n).normal(size=(n, 2)).cumsum(axis=1).round(3)
    assert_allclose(kendall_tau(x)[0, 1], stats.kendalltau(*x.T).statistic, rtol=1e-13)


def test_each_observations_influence_on_tau():
    x = np.random.default_rng(0).normal(size=(2, 70)).cumsum(axis=0)
    agreement = np.sign(x[:, :, None] - x[:, None]).prod(axis=0).sum(axis=1) / 69
    assert_allclose(
        tau_influence(x, np.ones(70))[:, 0], 2 * (agreement - agreement.mean()), atol=1e-14
    )


def test_names_carry_through(stocks):
    frame = stocks.iloc[:300, :3]
    assert pobs(frame).index.equals(frame.index)
    assert pobs(frame["AMD"]).name == "AMD"
    expected = frame.corr(method="kendall")
    assert_allclose(kendall_tau(frame).loc[expected.index, expected.columns], expected, rtol=1e-13)


def test_a_late_listing_costs_only_its_own_pairs(stocks):
    frame = stocks.iloc[:300, :3].copy()
    frame.iloc[:120, 0] = np.nan
    assert_allclose(kendall_tau(frame), frame.corr(method="kendall"), rtol=1e-13)
    assert_array_equal(kendall_tau(frame.iloc[::-1]), kendall_tau(frame))
    frame.iloc[200, 1] = np.nan
    with pytest.raises(ValueError, match=r"x\['AMD'\] is nan on 1990-10-17"):
        kendall_tau(frame)
