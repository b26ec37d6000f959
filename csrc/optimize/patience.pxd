"""Lets Ctrl-C stop a long kernel that holds no GIL."""

from cpython.exc cimport PyErr_CheckSignals


cdef inline int spend(double* spent, double nanoseconds) except -1 nogil:
    """Count roughly how long the work has taken, and look for signals every 50 ms of it."""
    spent[0] += nanoseconds
    if spent[0] > 5e7:
        spent[0] = 0
        with gil:
            PyErr_CheckSignals()
    return 0
