"""Races against peers: one thread each, in the same run, with the answers checked.

Other processes take turns with this one, to time the narrower instruction sets. A target is the
ratio to reach with AVX-512. Half of it is due with AVX2, and 1 otherwise.
"""

import math
import timeit
from collections import defaultdict
from statistics import geometric_mean
from typing import NamedTuple

import pytest
from threadpoolctl import threadpool_limits

from benchmarks.markdown import header, row
from benchmarks.side import ROOT, Side
from fastcop._core import kernels

TIMED = kernels.RUNNABLE[kernels.RUNNABLE.index(kernels.ISA) :: -1]
TITLES = {"avx512": "AVX-512", "avx2": "AVX2", "baseline": "Baseline"}
SHARES = {"avx512": 1, "avx2": 0.5, "baseline": 0}
RESULTS = defaultdict(list)  # by group, or by job and peer


class Result(NamedTuple):
    job: str
    peer: str
    peer_seconds: float
    seconds: list[float]  # for each of TIMED
    target: float | None
    any_cpu: bool = False

    @property
    def ratios(self):
        return [self.peer_seconds / seconds for seconds in self.seconds]

    @property
    def missed(self):
        shares = [1 if self.any_cpu else SHARES[isa] for isa in TIMED]
        each = zip(self.ratios, shares, strict=False)
        return [ratio < max(1, share * (self.target or 1)) for ratio, share in each]

    def __str__(self):
        each = zip(self.seconds, self.ratios, self.missed, strict=True)
        cells = [
            f"{'**' * missed}{rounded(1e3 * seconds)} ({rounded(ratio, 2)}x){'**' * missed}"
            for seconds, ratio, missed in each
        ]
        cells += [""] * (len(TIMED) - len(cells))
        target = f"{self.target:g}x" if self.target else ""
        return row(self.job, self.peer, rounded(1e3 * self.peer_seconds), *cells, target)


def rounded(value, digits=3):
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(value)), 0)}f}"


def best_time(call):
    timer = timeit.Timer(call)
    number, elapsed = timer.autorange()
    return min([elapsed, *timer.repeat(2 if elapsed < 2 else 0, number)]) / number


def best_time_on(side, name):
    if isinstance(first := side.ask(name), str):
        pytest.fail(f"With a narrower instruction set: {first}")
    number, turns = math.ceil(0.004 / first), min(max(int(0.3 / first), 3), 30)
    best = min(side.ask(number) for _ in range(turns))
    side.ask(0)
    return best


@pytest.fixture(scope="session")
def narrower(pytestconfig):
    """The processes for the other instruction sets, if anything is to be timed here."""
    idle = pytestconfig.getoption("benchmark_disable") or pytestconfig.pluginmanager.has_plugin(
        "timer"
    )
    sides = [] if idle else [Side(ROOT, [], FASTCOP_ISA=isa) for isa in TIMED[1:]]
    for side in sides:
        side.pipe.recv()
    yield sides
    for side in sides:
        side.close()


@pytest.fixture
def race(benchmark, narrower, request):
    """Time both calls, and return both answers. A group, (title, target), gets a geometric mean.

    A `slow` peer takes so long that it is run only once. One that is our `own` has this process's
    instruction set, so the others are not timed.
    """

    def run(
        job, ours, peer_name, peer, target=None, any_cpu=False, group=None, slow=False, own=False
    ):
        with threadpool_limits(1):
            if timer := request.config.pluginmanager.get_plugin("timer"):
                timer.serve(ours)
            answers = [ours()]
            first = timeit.timeit(lambda: answers.append(peer()), number=1)
            benchmark(ours)
            if benchmark.disabled:
                return tuple(answers)
            peer_time = first if slow else best_time(peer)
        times = [best_time_on(side, request.node.nodeid) for side in narrower if not own]
        result = Result(
            job, peer_name, peer_time, [benchmark.stats["min"], *times], target, any_cpu
        )
        benchmark.extra_info.update(peer=peer_name, ratio=result.ratios[0])
        RESULTS[group or (job, peer_name)].append(result)
        return tuple(answers)

    return run


def mean_of(title, target, results):
    return Result(
        f"{title} (least {rounded(min(each.ratios[0] for each in results), 2)}x)",
        results[0].peer,
        geometric_mean(each.peer_seconds for each in results),
        [*map(geometric_mean, zip(*(each.seconds for each in results), strict=True))],
        target,
    )


def pytest_terminal_summary(terminalreporter, config):
    """A group's members are listed if they miss their own target, or with -v."""
    if not RESULTS:
        return
    titles = (f"{TITLES[isa]}, ms" for isa in TIMED)
    terminalreporter.section("Times and ratios to peers. Bold is below what is due.")
    terminalreporter.write_line(header("Job", "Peer", "Peer, ms", *titles, "Target", left=2))
    for key, results in RESULTS.items():
        if len(results) > 1:
            listed = [each for each in results if config.option.verbose > 0 or any(each.missed)]
            results = [mean_of(*key, results), *listed]
        terminalreporter.write_line("\n".join(map(str, results)))
