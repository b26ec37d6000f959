"""The Newton solver, for objectives written in Python."""

from optimize.newton cimport SUMMIT, Point, Problem
from optimize.newton cimport maximize as climb

from numpy import array


cdef int call_back(void* context, Point* point, bint _derivatives) except -1 nogil:
    cdef int i, j
    with gil:
        objective, size = <tuple>context
        point.value, gradient, hessian = objective(array([point.x[i] for i in range(size)]))
        for i in range(size):
            point.gradient[i] = gradient[i]
            for j in range(size):
                point.hessian[i][j] = hessian[i, j]
    return 0


def maximize(objective, start, lower, upper):
    """objective(x) gives the value, gradient and Hessian. Returns x, the value, and convergence."""
    cdef Problem problem
    cdef Point point
    cdef tuple context = (objective, len(start))
    cdef int i
    problem.objective, problem.context = call_back, <void*>context
    problem.size, problem.tolerance = len(start), 1e-6
    for i in range(problem.size):
        point.x[i], problem.lower[i], problem.upper[i] = start[i], lower[i], upper[i]
    converged = climb(&problem, &point) == SUMMIT
    return array([point.x[i] for i in range(problem.size)]), point.value, converged
