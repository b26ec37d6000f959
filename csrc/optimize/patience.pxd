"""Lets Ctrl-C stop a long kernel that holds no GIL."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.module cimport PyImport_ImportModule


cdef inline int look_up() except -1 with gil:
    """Signals reach only the main thread. The others hear of them from their pool."""
    PyErr_CheckSignals()
    PyImport_ImportModule("fastcop._core.parallel").stop_if_abandoned()
    return 0


cdef inline int spend(double* spent, double nanoseconds) except -1 nogil:
    """Count roughly how long the work has taken, and look up every 50 ms of it."""
    spent[0] += nanoseconds
    if spent[0] > 5e7:
        spent[0] = 0
        look_up()
    return 0
