"""A copula whose density is bilinear between the values at a square grid of nodes.

Its CDF is a quadratic B-spline in each variable, whose coefficients are running sums of the masses.
"""

from libc.math cimport nextafter, sqrt
from libcpp.vector cimport vector

from families.family cimport Family, Law, Unit, family
from simd.memory cimport aligned_doubles
from simd.vec cimport LANES, Vec, fmax
from special.elementary cimport log

cdef enum:
    MOST_NODES = 256
    BUCKETS = 2048

cdef struct Cell:
    double start
    double width
    double per_width
    double first  # the B-spline that ends in this cell, at its start
    double last  # the one that starts in it, at its end

cdef struct Grid:
    int size  # nodes
    Cell cells[MOST_NODES]
    unsigned char cell_of[BUCKETS + 1]

cdef struct Surface:
    # Each table has a row for each node, or spline, of the first variable, `stride` apart.
    Grid grid
    Py_ssize_t stride
    double* density
    double* below  # the density's integral over the second variable, up to each node
    double* mass  # the CDF's coefficients

ctypedef double (*AtPoint)(const Surface* surface, double u, double v) noexcept nogil


cdef inline double share(const Grid* grid, int node) noexcept nogil:
    """The integral of the node's hat function."""
    return 0.5 * (grid.cells[node].width + (grid.cells[node - 1].width if node else 0))


cdef inline void set_grid(Grid* grid, const double[::1] nodes) noexcept nogil:
    cdef int k, bucket
    cdef Cell* cell
    grid.size = nodes.shape[0]
    for k in range(grid.size):
        grid.cells[k].start = nodes[k]
        grid.cells[k].width = nodes[min(k + 1, grid.size - 1)] - nodes[k]
    for k in range(grid.size - 1):
        cell = &grid.cells[k]
        cell.per_width = nextafter(1 / cell.width, 0)  # so that its end is not beyond it
        cell.first = 0.5 * cell.width / share(grid, k)
        cell.last = 0.5 * cell.width / share(grid, k + 1)
    k = 0
    for bucket in range(BUCKETS + 1):
        while nodes[k + 1] * <int>BUCKETS < bucket:
            k += 1
        grid.cell_of[bucket] = k


cdef inline Py_ssize_t locate(const Grid* grid, double u, double* t) noexcept nogil:
    """The cell of u, and how far across it u lies."""
    cdef Py_ssize_t k = grid.cell_of[<Py_ssize_t>(u * <int>BUCKETS)]
    t[0] = (u - grid.cells[k].start) * grid.cells[k].per_width
    while t[0] > 1:
        k += 1
        t[0] = (u - grid.cells[k].start) * grid.cells[k].per_width
    return k


cdef inline Py_ssize_t splines_at(const Grid* grid, double u, double* values) noexcept nogil:
    """The three B-splines that are not 0 at u, and the number of the first."""
    cdef double t
    cdef Py_ssize_t k = locate(grid, u, &t)
    cdef double falling = (1 - t) * (1 - t), rising = t * t
    values[0], values[2] = grid.cells[k].first * falling, grid.cells[k].last * rising
    # The sum is 1, but subtracting from 1 would lose a tiny u.
    values[1] = (falling - values[0]) + 2 * t * (1 - t) + (rising - values[2])
    return k


cdef inline Surface* lay_out(
    vector[double]* storage, const double[::1] nodes, const double[:, :] density
) except NULL:
    cdef Py_ssize_t m = nodes.shape[0], stride = m + 1, head = sizeof(Surface) // 8 + 1, i, j
    if not 2 <= m <= MOST_NODES or density.shape[0] != m or density.shape[1] != m:
        raise ValueError("The density must be square, with 2 to 256 nodes a side.")
    cdef Surface* surface = <Surface*>aligned_doubles(storage, head + 3 * stride * stride)
    cdef double row_mass
    set_grid(&surface.grid, nodes)
    surface.stride, surface.density = stride, <double*>surface + head
    surface.below = surface.density + stride * stride
    surface.mass = surface.below + stride * stride
    for i in range(m):
        row_mass = 0
        for j in range(m):
            surface.density[i * stride + j] = density[i, j]
            surface.below[i * stride + j + 1] = surface.below[i * stride + j] + (
                0.5 * surface.grid.cells[j].width * (density[i, j] + density[i, min(j + 1, m - 1)])
            )
            row_mass += share(&surface.grid, i) * share(&surface.grid, j) * density[i, j]
            surface.mass[(i + 1) * stride + j + 1] = surface.mass[i * stride + j + 1] + row_mass
    return surface


cdef inline double between(const double* entry, Py_ssize_t stride, double s) noexcept nogil:
    return (entry[0] - s * entry[0]) + s * entry[stride]


cdef inline double density_at(const Surface* surface, double u, double v) noexcept nogil:
    cdef double s, t
    cdef Py_ssize_t stride = surface.stride
    cdef const double* corner = surface.density + stride * locate(&surface.grid, u, &s)
    corner += locate(&surface.grid, v, &t)
    cdef double ends[2]
    ends[0], ends[1] = between(corner, stride, s), between(corner + 1, stride, s)
    return between(ends, 1, t)


cdef inline double cdf_at(const Surface* surface, double u, double v) noexcept nogil:
    cdef double a[3]
    cdef double b[3]
    cdef const double* row = surface.mass + surface.stride * splines_at(&surface.grid, u, a)
    cdef double total = 0
    cdef int i
    row += splines_at(&surface.grid, v, b)
    for i in range(3):
        total += a[i] * (b[0] * row[0] + b[1] * row[1] + b[2] * row[2])
        row += surface.stride
    return total


cdef inline double hfunc_at(const Surface* surface, double u, double v) noexcept nogil:
    cdef double s, t
    cdef Py_ssize_t stride = surface.stride, k = locate(&surface.grid, v, &t)
    cdef Py_ssize_t at = stride * locate(&surface.grid, u, &s) + k
    cdef double left = between(surface.density + at, stride, s)
    cdef double right = between(surface.density + at + 1, stride, s)
    return between(surface.below + at, stride, s) + (
        surface.grid.cells[k].width * t * (left + 0.5 * t * (right - left))
    )


cdef inline Vec in_each_lane(
    AtPoint function, const Law* law, const Unit* u, const Unit* v
) noexcept nogil:
    cdef double values[32]
    cdef Py_ssize_t lane
    for lane in range(LANES):
        values[lane] = function(
            <const Surface*>law.tables, (<const double*>&u.p)[lane], (<const double*>&v.p)[lane]
        )
    return Vec.load(values)


cdef inline Vec bilinear_pdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return in_each_lane(density_at, law, u, v)


cdef inline Vec bilinear_logpdf(const Law* law, const Unit* u, const Unit* v) noexcept nogil:
    return log(bilinear_pdf(law, u, v))


cdef inline Vec bilinear_cdf(
    const Law* law, const Unit* u, const Unit* v, bint upper
) noexcept nogil:
    """It is never rotated, so never asked for the upper side."""
    return in_each_lane(cdf_at, law, u, v)


cdef inline Vec bilinear_hfunc(
    const Law* law, const Unit* u, const Unit* v, Vec* rest
) noexcept nogil:
    cdef Vec h = in_each_lane(hfunc_at, law, u, v)
    rest[0] = fmax(1.0 - h, 0.0)
    return h


cdef inline Vec bilinear_hinv(
    const Law* law, const Unit* u, const Unit* w, bint upper
) noexcept nogil:
    """Bisect for the cell, with the lanes in step to hide the latency; then solve a quadratic."""
    cdef const Surface* surface = <const Surface*>law.tables
    cdef const double* p = <const double*>&w.p
    cdef const Cell* cell
    cdef double s[32]
    cdef Py_ssize_t row[32]
    cdef Py_ssize_t at[32]
    cdef Py_ssize_t stride = surface.stride, cells = surface.grid.size - 1, half, lane
    cdef double left, slope, area, t
    for lane in range(LANES):
        row[lane] = stride * locate(&surface.grid, (<const double*>&u.p)[lane], &s[lane])
        at[lane] = row[lane]
    while cells > 1:
        half = cells // 2
        cells -= half
        for lane in range(LANES):
            at[lane] += half * (between(surface.below + at[lane] + half, stride, s[lane]) < p[lane])
    for lane in range(LANES):
        cell = &surface.grid.cells[at[lane] - row[lane]]
        left = between(surface.density + at[lane], stride, s[lane])
        slope = between(surface.density + at[lane] + 1, stride, s[lane]) - left
        area = (p[lane] - between(surface.below + at[lane], stride, s[lane])) * cell.per_width
        t = 2 * area / (left + sqrt(max(left * left + 2 * slope * area, 1e-306)))
        s[lane] = cell.start + cell.width * min(t, 1.0)
    return 1.0 - Vec.load(s) if upper else Vec.load(s)


cdef inline Family bilinear() noexcept nogil:
    cdef Family result = family(0, bilinear_logpdf, bilinear_cdf, bilinear_hfunc)
    result.pdf, result.hinv = bilinear_pdf, bilinear_hinv
    return result
