"""Asks the CPU which build of the kernels it can run."""

from simd.vec cimport cpu_level


def level():
    return cpu_level()
