"""From a distance under the noise model to a weight for each pixel."""

import numpy as np

from dhn_edge.arrays import Floats

# Pure noise has a mean squared distance of 1 for each degree of freedom, which this maps to 0.07.
_NOISE_MULTIPLE = 14.0


def edge_confidence(squared_distance: Floats, degrees_of_freedom: int) -> Floats:
    """How sure it is, in 0-1, that a pixel shows more than noise, from its squared Mahalanobis distance under H0.

    The paper (appendix C.3) sets its scale from the picture's own median, so half of a blank wall counts as
    signal. This scale is fixed by the noise model alone.
    """
    return 1 - np.exp(squared_distance * (-1 / (_NOISE_MULTIPLE * degrees_of_freedom)))
