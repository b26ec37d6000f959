"""Elliptical, skew-normal and skew-t distributions of any dimension."""

from fastcop.distributions._fit import DistributionFit
from fastcop.distributions._laws import Distribution, Elliptical, SkewNormal, SkewT

__all__ = ["Distribution", "DistributionFit", "Elliptical", "SkewNormal", "SkewT"]
