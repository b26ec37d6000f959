"""The gate's verdicts, on clocks that are simulated."""

import numpy as np
import pytest

from benchmarks import check


class Clock:
    """A process with a speed of its own, which other work often slows."""

    def __init__(self, seconds, rng):
        self.seconds, self.rng = seconds * rng.lognormal(0, 0.025), rng

    def ask(self, number):
        return self.seconds * (1 + self.rng.exponential(0.3) * (self.rng.random() < 0.4))


def verdict(slowdown, rng):
    ratios = []
    while not ratios or check.undecided(ratios):
        ratios.append(check.ratio_of_times(Clock(1, rng), Clock(slowdown, rng), 1))
    return check.slowdowns({"job": ratios})


@pytest.mark.parametrize(("slowdown", "failures"), [(0.5, 0), (1, 0), (1.25, 500)])
def test_it_catches_a_quarter_more_time_and_passes_unchanged_code(slowdown, failures):
    rng = np.random.default_rng(0)
    assert sum("job" in verdict(slowdown, rng) for _ in range(500)) == failures
