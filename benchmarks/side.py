"""A process that times fastcop's side of each benchmark on request: another revision's, or with
another instruction set. Peers are not run in it.
"""

import contextlib
import importlib
import io
import multiprocessing
import os
import sys
import timeit
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


class Timer:
    """The pytest plugin in each process. It runs the benchmarks that it is told to."""

    __name__ = "timer"

    def __init__(self, pipe):
        self.pipe, self.error = pipe, None

    def pytest_runtestloop(self, session):
        items = {item.nodeid: item for item in session.items}
        self.pipe.send((list(items), session.testsfailed))
        while name := self.pipe.recv():
            self.error = "its file cannot be imported"
            if name in items:
                items[name].ihook.pytest_runtest_protocol(item=items[name], nextitem=session)
            self.pipe.send(self.error)
        return True

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.error = report.longreprtext.strip().rpartition("\n")[2]

    def serve(self, call):
        """`race` hands over fastcop's side. Its first call warms the caches."""
        if (seconds := timeit.timeit(call, number=1)) < 0.1:
            seconds = timeit.timeit(call, number=1)
        self.error = None
        self.pipe.send(seconds)
        while number := self.pipe.recv():
            self.pipe.send(timeit.timeit(call, number=number) / number)
        pytest.skip("timed")


def work(tree, pipe, options, environment):
    os.environ.update(environment)
    sys.path.insert(0, str(tree))
    importlib.import_module("fastcop")  # before pytest puts the working tree first
    arguments = ["--continue-on-collection-errors", "--tb=native", "-p", "no:cacheprovider"]
    with contextlib.redirect_stdout(io.StringIO()):
        pytest.main([str(ROOT / "benchmarks"), *arguments, *options], [Timer(pipe)])


class Side:
    """One such process."""

    def __init__(self, tree, options, **environment):
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        arguments = tree, theirs, options, environment
        self.process = context.Process(target=work, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def ask(self, message):
        self.pipe.send(message)
        return self.pipe.recv()

    def close(self):
        self.process.terminate()
        self.process.join()
