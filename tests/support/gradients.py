import numpy as np


def differentiate_numerically(loss, values, places=None, step=1e-6):
    """Central differences of `loss()` in each of `values`, which it must read in place."""
    slopes = []
    for place in range(len(values)) if places is None else places:
        kept = values[place]
        values[place] = kept + step
        above = loss()
        values[place] = kept - step
        slopes.append((above - loss()) / (2 * step))
        values[place] = kept
    return np.array(slopes)
