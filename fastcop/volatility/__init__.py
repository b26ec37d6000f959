"""Models of one series' changing volatility."""

from fastcop.volatility._fit import VarianceForecast, VolatilityFit
from fastcop.volatility._models import GARCH, GJR, VolatilityModel
from fastcop.volatility._rolling import RollingFit

__all__ = ["GARCH", "GJR", "RollingFit", "VarianceForecast", "VolatilityFit", "VolatilityModel"]
