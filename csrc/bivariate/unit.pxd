"""Coordinates with their complements."""

from families.family cimport LOG_P, LOG_Q, Unit
from simd.vec cimport Vec, fmax
from special.logspace cimport log_of_pair


cdef inline void set_unit(Unit* unit, Vec p, Vec q, bint flip, int needs) noexcept nogil:
    """From p and q = 1 - p, reflected if `flip`. The floor keeps 0 and 1 out of the formulas."""
    unit.p = fmax(q if flip else p, 1e-304)
    unit.q = fmax(p if flip else q, 1e-304)
    if needs & LOG_P:
        unit.x = -log_of_pair(unit.p, unit.q)
    if needs & LOG_Q:
        unit.x_of_q = -log_of_pair(unit.q, unit.p)
