import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastcop.volatility import ARMA, GJR


@pytest.fixture
def fit(stocks):
    yield GJR(mean=ARMA(1, 0), dist="skewt").fit(stocks["JPM"].iloc[4000:5000].rename(r"$\bad$"))
    plt.close("all")


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label).get_ydata()


def test_the_volatility_is_drawn_under_the_users_name(fit):
    ax = fit.plot()
    ax.figure.canvas.draw()
    assert_array_equal(line(ax, "Volatility"), fit.volatility)
    assert ax.get_title("left").startswith(r"$\bad$: GJR")


def test_the_fan_holds_the_forecast(fit):
    forecast = fit.forecast(30)
    ax = forecast.plot()
    assert_allclose(line(ax, "Forecast") ** 2, forecast.residual_variance)
    assert ax.collections[0].get_paths()[0].contains_point((20, forecast.volatility[19]))


def test_residual_plots_fill_four_axes(fit):
    axes = fit.plot_residuals(plt.subplots(1, 4)[1])
    assert_array_equal(axes[0].lines[0].get_ydata(), fit.std_resid)
    assert all(ax.has_data() for ax in axes)
    with pytest.raises(ValueError, match="needs 4"):
        fit.plot_residuals(plt.gca())


def test_a_rolling_parameter_is_drawn(fit):
    roll = fit.model.rolling(np.asarray(fit.std_resid * fit.volatility)[1:320], 300)
    assert_array_equal(roll.plot(name="eta").lines[0].get_ydata(), roll.params["eta"])
