"""From a pair's conditional probabilities to positions, and from those to profit."""

from pairs.rules cimport Rule, State, step

from numpy import empty, int8, zeros


def follow(Rule rule, State start, const double[:, :, :] h):
    """For probabilities by path, bar and leg: positions, events, and the last path's state."""
    cdef signed char[:, ::1] positions = empty((h.shape[0], h.shape[1]), int8)
    cdef signed char[:, ::1] events = empty((h.shape[0], h.shape[1]), int8)
    cdef Py_ssize_t path, bar
    cdef State state = start
    with nogil:
        for path in range(h.shape[0]):
            state = start
            for bar in range(h.shape[1]):
                events[path, bar] = step(&rule, &state, h[path, bar, 0], h[path, bar, 1])
                positions[path, bar] = state.position
    return positions.base, events.base, state


def trade(
    const signed char[:, ::1] wanted, const double[:, :, :] prices, Py_ssize_t lag, bint ends
):
    """By path and bar: the position held after the close, the profit, and the value traded.

    A position opens with 1 in each leg. While a leg has no price the pair cannot trade, and that
    leg keeps its last value; if the window `ends`, its last bar closes everything even so.
    """
    cdef Py_ssize_t paths = wanted.shape[0], bars = wanted.shape[1], path, bar
    cdef signed char[:, ::1] held = empty((paths, bars), int8)
    cdef double[:, ::1] profit = zeros((paths, bars)), traded = zeros((paths, bars))
    cdef double entry[2]
    cdef double value[2]
    cdef int position, target, leg
    cdef double now
    cdef bint priced, last
    with nogil:
        for path in range(paths):
            position = 0
            for bar in range(bars):
                priced, last = True, ends and bar == bars - 1
                for leg in range(2):
                    now = prices[path, bar, leg]
                    priced = priced and now == now
                    if position and now == now:
                        now /= entry[leg]
                        profit[path, bar] += position * (1 - 2 * leg) * (now - value[leg])
                        value[leg] = now
                target = wanted[path, bar - lag] if bar >= lag and not last else 0
                if position and target != position and (priced or last):
                    position, traded[path, bar] = 0, value[0] + value[1]
                elif target and not position and priced:
                    position, traded[path, bar] = target, 2
                    for leg in range(2):
                        entry[leg], value[leg] = prices[path, bar, leg], 1
                held[path, bar] = position
    return held.base, profit.base, traded.base
