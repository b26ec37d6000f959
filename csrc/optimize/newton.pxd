"""The optimiser: Newton's method within bounds that can be reached."""

from libc.math cimport INFINITY, fabs, fmax, fmin, isfinite

from linalg.dense cimport cholesky, cholesky_solve

cdef enum:
    MAX_PARAMS = 54

cdef struct Point:
    double x[MAX_PARAMS]
    double value
    double gradient[MAX_PARAMS]
    double hessian[MAX_PARAMS][MAX_PARAMS]

# Fills in the value at point.x, and the derivatives if they are asked for.
ctypedef int (*Objective)(void* context, Point* point, bint derivatives) except -1 nogil

cdef struct Problem:
    Objective objective
    void* context
    int size
    double lower[MAX_PARAMS]
    double upper[MAX_PARAMS]
    double tolerance  # twice the gain still promised, at which one last step is taken

cdef enum Climb:
    STUCK
    SUMMIT
    CLIMBING

# A climb that its caller drives, so that many can share one evaluation.
cdef struct Climber:
    Point* at
    Point* trial  # where the objective is wanted next
    double target[MAX_PARAMS]
    double slope  # along the step from `at` to `target`
    double length  # the share of that step which `trial` takes
    double damping  # what the last step needed
    int steps
    int rough  # the objective has kinks in this many leading variables
    double reach[MAX_PARAMS]  # how far each may move in a step


cdef inline void copy_point(const Point* source, int size, Point* out) noexcept nogil:
    cdef int i, j
    out.value = source.value
    for i in range(size):
        out.x[i], out.gradient[i] = source.x[i], source.gradient[i]
        for j in range(size):
            out.hessian[i][j] = source.hessian[i][j]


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


cdef inline bint propose(const Problem* problem, Climber* climber) noexcept nogil:
    """Climb the quadratic model, made concave, pinning each variable at the bound that it meets."""
    cdef const Point* at = climber.at
    cdef double* target = climber.target
    cdef bint free[MAX_PARAMS]
    cdef double step[MAX_PARAMS]
    cdef double lower[MAX_PARAMS]
    cdef double upper[MAX_PARAMS]
    cdef int size = problem.size, i, blocked
    cdef double damping = 0, share, bound, blocking_bound = 0
    for i in range(size):
        lower[i] = max(problem.lower[i], at.x[i] - climber.reach[i])
        upper[i] = min(problem.upper[i], at.x[i] + climber.reach[i])
        free[i] = at.x[i] != (upper[i] if at.gradient[i] > 0 else lower[i])
        step[i] = 0
        target[i] = at.x[i]
    while not solve_free(at, size, free, damping / 2, step):
        damping = max(4 * damping, climber.damping / 64, 1e-6)
        if damping > 1e12:
            return False
    climber.damping = damping
    cdef bint solved = damping == 0
    while solved or solve_free(at, size, free, damping, step):
        solved = False
        share, blocked = 1, -1
        for i in range(size):
            bound = min(max(at.x[i] + step[i], lower[i]), upper[i])
            if free[i] and bound != at.x[i] + step[i]:
                if (bound - target[i]) / (at.x[i] + step[i] - target[i]) <= share:
                    share = (bound - target[i]) / (at.x[i] + step[i] - target[i])
                    blocked, blocking_bound = i, bound
        for i in range(size):
            if free[i]:
                target[i] += share * (at.x[i] + step[i] - target[i])
                target[i] = min(max(target[i], lower[i]), upper[i])
        if blocked < 0:
            return True
        free[blocked] = False
        target[blocked] = blocking_bound
        step[blocked] = blocking_bound - at.x[blocked]
    return False


cdef inline void begin_climb(
    const Problem* problem, Climber* climber, Point* start, Point* spare
) noexcept nogil:
    """The caller may then set `reach` and `rough`."""
    cdef int i
    climber.trial, climber.at = start, spare
    for i in range(problem.size):
        climber.reach[i] = INFINITY
    climber.steps, climber.rough = 0, 0
    climber.slope, climber.damping = INFINITY, 0


cdef inline bint is_last_step(const Problem* problem, const Climber* climber) noexcept nogil:
    """If so, `trial` needs no derivatives."""
    return climber.slope < problem.tolerance


cdef inline void shorten(const Problem* problem, Climber* climber, double gain) noexcept nogil:
    """Go to the top of the parabola through what is known; fmax passes over a NaN."""
    cdef double promised = climber.length * climber.slope
    cdef const double* x = climber.at.x
    cdef int i
    climber.length *= fmin(fmax(0.5 * promised / (promised - gain), 0.2), 0.5)
    for i in range(problem.size):
        climber.trial.x[i] = x[i] + climber.length * (climber.target[i] - x[i])


cdef inline bint tripped(const Problem* problem, Climber* climber, double loss) noexcept nogil:
    """Whether a kink explains a step's loss. If so, the rough variables get a shorter reach.

    Newton's steps would cross a kink at the top for ever, and keep the others from converging.
    """
    cdef const Point* at = climber.at
    cdef const Point* trial = climber.trial
    cdef double blame = 0, stride = 0, surprise
    cdef int i, j
    for i in range(climber.rough):
        surprise = trial.gradient[i] - at.gradient[i]
        for j in range(problem.size):
            surprise -= at.hessian[i][j] * (trial.x[j] - at.x[j])
        blame -= surprise * (trial.x[i] - at.x[i])
        stride = max(stride, fabs(trial.x[i] - at.x[i]))
    if not blame > loss:
        return False
    for i in range(climber.rough):
        climber.reach[i] = 0.4 * stride if blame > 1e-3 else 0
    return True


cdef inline Climb resume(const Problem* problem, Climber* climber) noexcept nogil:
    """Take in the objective at `trial`, and choose the next. At the end the answer is `at`."""
    cdef double gain = climber.trial.value - climber.at.value if climber.steps else INFINITY
    cdef double promised = climber.length * climber.slope if climber.steps else 0
    cdef int i
    if is_last_step(problem, climber):
        if gain > -problem.tolerance:
            climber.at.value = climber.trial.value
            for i in range(problem.size):
                climber.at.x[i] = climber.trial.x[i]
        return SUMMIT
    if not (gain < 0.3 * promised and tripped(problem, climber, 0.3 * promised - gain)):
        if not gain > 1e-4 * promised and climber.length > 1e-10:
            shorten(problem, climber, gain)
            return CLIMBING
        if not gain > 0:
            return STUCK
    if gain > 0:
        climber.at, climber.trial = climber.trial, climber.at
    climber.steps += 1
    if climber.steps > 200 or not isfinite(climber.at.value):
        return STUCK
    if not propose(problem, climber):
        return STUCK
    climber.slope, climber.length = 0, 1
    for i in range(problem.size):
        climber.slope += climber.at.gradient[i] * (climber.target[i] - climber.at.x[i])
        climber.trial.x[i] = climber.target[i]
    return CLIMBING


cdef inline int maximize(const Problem* problem, Point* point) except -1 nogil:
    """Move from point.x to a local maximum, and return STUCK or SUMMIT.

    The derivatives left in `point` are from before the last, tiny, step.
    """
    cdef double hope
    return race(problem, point, -INFINITY, &hope)


cdef inline int race(
    const Problem* problem, Point* point, double rival, double* hope
) except -1 nogil:
    """As `maximize`, but give up once thrice the gain promised would leave it below `rival`.

    `hope` gets the value that was reached, or promised.
    """
    cdef bint trusted
    cdef Point spare
    cdef Climber climber
    cdef Climb result = CLIMBING
    begin_climb(problem, &climber, point, &spare)
    while result == CLIMBING:
        problem.objective(problem.context, climber.trial, not is_last_step(problem, &climber))
        result = resume(problem, &climber)
        hope[0] = climber.at.value
        trusted = climber.damping == 0 or climber.steps > 3
        if result == CLIMBING and climber.length == 1 and trusted:
            if climber.at.value + 1.5 * climber.slope + 0.3 < rival:
                hope[0] += 0.5 * climber.slope
                result = STUCK
    if climber.at != point:
        copy_point(climber.at, problem.size, point)
    return result
