"""Likelihoods, paths and derivatives at fixed parameters."""

import numpy as np
import pytest
from arch import arch_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastcop._core import kernels
from fastcop.volatility import GARCH, GJR
from tests.simulation import garch_returns

RETURNS = garch_returns(1503) + 0.05
ORDERS = [(1, 1), (2, 1), (1, 3), (3, 0), (10, 10)]


def some_params(model):
    values = {"mu": 0.03, "omega": 0.05, "nu": 6.5}
    totals = {"alpha": (0.07, model.p), "gamma": (0.06, model.p), "beta": (0.85, model.q)}
    for name, (total, lags) in totals.items():
        for lag in range(1, lags + 1):
            values[f"{name}[{lag}]"] = total * 2 * lag / (lags * (lags + 1))
    return {name: values[name] for name in model._layout.names}


@pytest.mark.parametrize("family", [GARCH, GJR])
@pytest.mark.parametrize(("p", "q"), ORDERS)
@pytest.mark.parametrize(("mean", "dist"), [("constant", "t"), ("zero", "normal")])
def test_paths_likelihoods_and_forecasts_equal_archs(family, p, q, mean, dist):
    model = family(p, q, mean=mean, dist=dist)
    params = some_params(model)
    peer = arch_model(RETURNS, mean=mean, p=p, o=p * (family is GJR), q=q, dist=dist, rescale=False)
    expected = peer.fix(list(params.values()))
    fit = model.fix(RETURNS, params)
    assert list(fit.params) == list(expected.params.index)
    assert_allclose(list(fit.params.values()), list(params.values()), rtol=1e-14)
    assert_allclose(fit.loglik, expected.loglikelihood, rtol=1e-12)
    assert_allclose([fit.aic, fit.bic], [expected.aic, expected.bic], rtol=1e-12)
    assert_allclose(fit.volatility, expected.conditional_volatility, rtol=1e-12)
    assert_allclose(fit.std_resid, expected.std_resid, rtol=1e-12)
    variance = expected.forecast(horizon=15).variance.to_numpy()[-1]
    assert_allclose(fit.forecast(horizon=15).variance, variance, rtol=1e-12)


@pytest.mark.parametrize("family", [GARCH, GJR])
@pytest.mark.parametrize(("p", "q"), ORDERS[:-1])
@pytest.mark.parametrize("dist", ["normal", "t"])
@pytest.mark.parametrize("start", ["backcast", "sample"])
def test_derivatives_match_finite_differences(family, p, q, dist, start):
    model = family(p, q, dist=dist, initial_variance=start)
    layout = model._layout
    theta = layout.to_theta(np.array(list(some_params(model).values())))

    def evaluate(at):
        scores, hessian = np.empty((len(at), len(RETURNS))), np.empty((len(at), len(at)))
        value = kernels.volatility.evaluate(layout._asdict(), RETURNS, at, scores, hessian)
        return value, scores.sum(axis=1)[layout.in_use], hessian[layout.in_use, layout.in_use]

    _, gradient, hessian = evaluate(theta)
    for i, step in enumerate(1e-6 * np.eye(len(theta))[layout.in_use]):
        above, below = evaluate(theta + step), evaluate(theta - step)
        assert_allclose(gradient[i], (above[0] - below[0]) / 2e-6, rtol=1e-7, atol=1e-5)
        assert_allclose(hessian[i], (above[1] - below[1]) / 2e-6, rtol=1e-6, atol=1e-4)


@pytest.mark.parametrize(
    ("dist", "law"), [("normal", stats.norm), ("t", stats.t(6.5, scale=(4.5 / 6.5) ** 0.5))]
)
def test_pit_is_the_cdf_of_the_unit_variance_law(dist, law):
    fit = GJR(dist=dist).fix(RETURNS, some_params(GJR(dist=dist)))
    assert_allclose(fit.pit, law.cdf(fit.std_resid), rtol=1e-12)


@pytest.mark.parametrize("model", [GJR(dist="t"), GARCH(2, 3, mean="zero")])
def test_updates_equal_one_pass_over_all_the_rows(model):
    first = model.fix(RETURNS[:1450], some_params(model))
    at_once, stepwise, path = first.update(RETURNS[1450:]), first, []
    for value in RETURNS[1450:]:
        stepwise = stepwise.update(value)
        path.append(stepwise.volatility[0])
    assert_array_equal(path, at_once.volatility)
    assert_array_equal(stepwise.forecast(5).variance, at_once.forecast(5).variance)
    assert_allclose(path, model.fix(RETURNS, first.params).volatility[1450:], rtol=1e-12)
    assert len(first.volatility) == 1450


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"omega": -1}, "omega is -1"),
        ({"alpha[1]": -0.1}, r"alpha\[1\] is negative"),
        ({"gamma[1]": -0.2}, r"alpha\[1\] \+ gamma\[1\] is negative"),
        ({"beta[1]": 0.95}, "persistence .* is 1.05"),
        ({"nu": 2}, "nu is 2, but it must be above 2"),
        ({"mu": np.nan}, "must be finite"),
        ({"alpha": 0.1}, "unknown name 'alpha'"),
    ],
)
def test_bad_parameters_are_named(change, message):
    model = GJR(dist="t")
    with pytest.raises(ValueError, match=message):
        model.fix(RETURNS, some_params(model) | change)
