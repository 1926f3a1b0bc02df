import numba


@numba.njit(cache=True)
def double(number):
    return 2 * number


def count_compilations():
    assert double(2) == 4
    return double.stats.cache_misses.total()
