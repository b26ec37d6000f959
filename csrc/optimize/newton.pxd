"""The optimiser: Newton's method within bounds that can be reached."""

from libc.math cimport fabs, fmax, fmin, isfinite

from linalg.dense cimport cholesky, cholesky_solve

cdef enum:
    MAX_PARAMS = 36

cdef struct Point:
    double x[MAX_PARAMS]
    double value
    double gradient[MAX_PARAMS]
    double hessian[MAX_PARAMS][MAX_PARAMS]

# Fills in the value at point.x, and the derivatives if they are asked for.
ctypedef int (*Objective)(void* context, Point* point, bint derivatives) except -1 nogil

# Whether x lies on a peak that an earlier climb has already found.
ctypedef bint (*Familiar)(void* context, const double* x) noexcept nogil

cdef struct Problem:
    Objective objective
    Familiar familiar  # may be NULL
    void* context
    int size
    double lower[MAX_PARAMS]
    double upper[MAX_PARAMS]
    double tolerance  # twice the gain still promised, at which one last step is taken


cdef inline bint solve_free(
    const Point* at, int size, const bint* free, double damping, double* step
) noexcept nogil:
    """The best step of the free variables in the quadratic model, given the others' steps."""
    cdef double matrix[MAX_PARAMS * MAX_PARAMS]
    cdef double right[MAX_PARAMS]
    cdef int index[MAX_PARAMS]
    cdef int count = 0, i, j
    for i in range(size):
        if free[i]:
            index[count] = i
            right[count] = at.gradient[i]
            for j in range(size):
                if not free[j]:
                    right[count] += at.hessian[i][j] * step[j]
            for j in range(count + 1):
                matrix[count * size + j] = -at.hessian[i][index[j]]
            matrix[count * size + count] += damping * (fabs(at.hessian[i][i]) + 1e-6)
            count += 1
    if not cholesky(matrix, count, size, 1e-13):
        return False
    cholesky_solve(matrix, count, size, right)
    for i in range(count):
        step[index[i]] = right[i]
    return True


cdef inline bint propose(const Problem* problem, const Point* at, double* target) noexcept nogil:
    """Climb the quadratic model, made concave, pinning each variable at the bound that it meets."""
    cdef bint free[MAX_PARAMS]
    cdef double step[MAX_PARAMS]
    cdef int size = problem.size, i, blocked
    cdef double damping = 0, share, bound, blocking_bound = 0
    for i in range(size):
        bound = problem.upper[i] if at.gradient[i] > 0 else problem.lower[i]
        free[i] = at.x[i] != bound
        step[i] = 0
        target[i] = at.x[i]
    while not solve_free(at, size, free, damping / 2, step):
        damping = fmax(4 * damping, 1e-6)
        if damping > 1e12:
            return False
    while solve_free(at, size, free, damping, step):
        share, blocked = 1, -1
        for i in range(size):
            bound = fmin(fmax(at.x[i] + step[i], problem.lower[i]), problem.upper[i])
            if free[i] and bound != at.x[i] + step[i]:
                if (bound - target[i]) / (at.x[i] + step[i] - target[i]) <= share:
                    share = (bound - target[i]) / (at.x[i] + step[i] - target[i])
                    blocked, blocking_bound = i, bound
        for i in range(size):
            if free[i]:
                target[i] += share * (at.x[i] + step[i] - target[i])
                target[i] = fmin(fmax(target[i], problem.lower[i]), problem.upper[i])
        if blocked < 0:
            return True
        free[blocked] = False
        target[blocked] = blocking_bound
        step[blocked] = blocking_bound - at.x[blocked]
    return False


cdef enum Climb:
    STUCK
    SUMMIT
    RETRACED  # stopped on the way up a familiar peak


cdef inline int maximize(const Problem* problem, Point* point) except -1 nogil:
    """Move from point.x to a local maximum, and return a Climb.

    The derivatives left in `point` are from before the last, tiny, step.
    """
    cdef Point spare
    cdef Point* at = point
    cdef Point* trial = &spare
    cdef double target[MAX_PARAMS]
    cdef int size = problem.size, i, _iteration
    cdef double slope, length, gain
    cdef Climb result = STUCK
    problem.objective(problem.context, at, True)
    for _iteration in range(200):
        if not (isfinite(at.value) and propose(problem, at, target)):
            break
        slope = 0
        for i in range(size):
            slope += at.gradient[i] * (target[i] - at.x[i])
            trial.x[i] = target[i]
        if problem.familiar and problem.familiar(problem.context, target):
            return RETRACED
        problem.objective(problem.context, trial, slope >= problem.tolerance)
        if slope < problem.tolerance:
            if trial.value > at.value - problem.tolerance:
                at.x, at.value = trial.x, trial.value
            result = SUMMIT
            break
        length, gain = 1, trial.value - at.value
        while not gain > 1e-4 * length * slope and length > 1e-10:
            # The top of the parabola through what is known; fmax passes over a NaN.
            length *= fmin(fmax(0.5 * length * slope / (length * slope - gain), 0.2), 0.5)
            for i in range(size):
                trial.x[i] = at.x[i] + length * (target[i] - at.x[i])
            problem.objective(problem.context, trial, True)
            gain = trial.value - at.value
        if not gain > 0:
            break
        at, trial = trial, at
    if at != point:
        point[0] = at[0]
    return result
