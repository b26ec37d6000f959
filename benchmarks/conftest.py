"""Races against peers: one thread each, in the same run, with the answers checked.

A target is the ratio to reach with AVX-512. Half of it is due with AVX2, and 1 otherwise.
"""

import statistics
import timeit
from collections import defaultdict

import pytest
from threadpoolctl import threadpool_limits

from fastcop._core import kernels
from fastcop._core.results import show_table

ROWS = []
GROUPS = defaultdict(list)


def best_time(call):
    timer = timeit.Timer(call)
    number, elapsed = timer.autorange()
    return min([elapsed, *timer.repeat(2 if elapsed < 10 else 0, number)]) / number


def verdict(ratio, target, any_cpu=False):
    share = 1 if any_cpu else {"avx512": 1, "avx2": 0.5, "baseline": 0}[kernels.ISA]
    due = max(1, share * (target or 1))
    return [f"{ratio:.1f}x", f"{due:g}x {'met' if ratio >= due else 'MISSED'}"]


@pytest.fixture
def race(benchmark, pytestconfig):
    """Time both calls, and return both answers. A group, (title, target), gets a geometric mean."""

    def run(job, ours, peer_name, peer, target=None, any_cpu=False, group=None):
        with threadpool_limits(1):
            if timer := pytestconfig.pluginmanager.get_plugin("timer"):  # see check.py
                timer.serve(ours)
            answers = ours(), peer()
            benchmark(ours)
            if benchmark.disabled:
                return answers
            ours_time, peer_time = benchmark.stats["min"], best_time(peer)
        ratio = peer_time / ours_time
        benchmark.extra_info.update(peer=peer_name, ratio=ratio)
        times = [f"{1e3 * seconds:.4g}" for seconds in (ours_time, peer_time)]
        ROWS.append([job, times[0], peer_name, times[1], *verdict(ratio, target, any_cpu)])
        if group:
            GROUPS[group].append(ratio)
        return answers

    return run


def pytest_terminal_summary(terminalreporter):
    if ROWS:
        terminalreporter.section(f"Ratios to peers, with {kernels.ISA} kernels")
        header = ["job", "fastcop ms", "peer", "peer ms", "ratio", "target"]
        terminalreporter.write_line(show_table([header, *ROWS]))
    if GROUPS:
        rows = [
            [
                title,
                f"{min(ratios):.1f}x",
                f"{max(ratios):.1f}x",
                *verdict(statistics.geometric_mean(ratios), target),
            ]
            for (title, target), ratios in GROUPS.items()
        ]
        header = ["group", "least", "most", "geometric mean", "target"]
        terminalreporter.write_line("\n" + show_table([header, *rows]))
