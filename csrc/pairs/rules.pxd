"""Trading rules, as state machines on each leg's conditional probability.

A position of 1 is long the first leg and short the second, and -1 is the reverse.
"""

from libc.math cimport fabs

cdef enum Event:  # fastcop.pairs._rules has the same numbers, for these and for Logic
    NOTHING
    OPENED
    CLOSED
    STOPPED

cdef enum Logic:
    BOTH
    EITHER
    OPENER  # the legs that opened the position

cdef struct Rule:
    bint cumulative
    double open  # levels of a leg's signal, which is 0 where that leg is priced fairly
    double close
    double stop
    int open_when
    int close_when

cdef struct State:
    int position
    int openers  # a bit for each leg
    double signal[2]


cdef inline int beyond(const State* state, int side, double level) noexcept nogil:
    """The legs that call for a position on that side: the first cheap, or the second dear."""
    return (-side * state.signal[0] > level) | (side * state.signal[1] > level) << 1


cdef inline bint holds(int legs, int logic, int openers) noexcept nogil:
    if logic == EITHER:
        return legs != 0
    return legs == 3 if logic == BOTH else legs & openers == openers


cdef inline int step(const Rule* rule, State* state, double first, double second) noexcept nogil:
    """One bar's probabilities; NaN is a bar without a signal."""
    cdef bint long, short
    cdef int event = NOTHING
    if first != first or second != second:
        return event
    state.signal[0] = rule.cumulative * state.signal[0] + (first - 0.5)
    state.signal[1] = rule.cumulative * state.signal[1] + (second - 0.5)
    if max(fabs(state.signal[0]), fabs(state.signal[1])) >= rule.stop:
        event = STOPPED if state.position else NOTHING
    elif not state.position:
        long = holds(beyond(state, 1, rule.open), rule.open_when, 0)
        short = holds(beyond(state, -1, rule.open), rule.open_when, 0)
        state.position = long - short
        state.openers = beyond(state, state.position, rule.open)
        return OPENED if state.position else NOTHING
    elif holds(3 ^ beyond(state, state.position, rule.close), rule.close_when, state.openers):
        event = CLOSED
    else:
        return event
    state.position = 0
    if rule.cumulative:
        state.signal[0] = state.signal[1] = 0
    return event
