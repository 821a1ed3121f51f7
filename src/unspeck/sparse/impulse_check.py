"""Whether a frame holds impulses, judged without a network."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import ndtri

from unspeck.frames import Survey
from unspeck.noise.photons import possible_photons
from unspeck.noise.spots import find_spots
from unspeck.sparse.noise_level import distinct_share

FEWEST_PIXELS = 400  # a smaller frame's survey is mostly its own reflections
SPARSEST_SPOTS = 0.003  # rarer ones are left to the search for lone samples
FEWEST_IN_SPOTS = 25
QUIET_SHARE = 1 / 3
FARTHEST_GRAIN = 7  # in sigmas
FARTHEST_LOCAL_GRAIN = 3  # in spreads of the neighbours, since shot noise differs from place to place
FARTHEST_DETAIL = 0.25  # in ranges of the frame
FEWEST_LONE, RAREST_LONE = 4, 1e-4


def impulse_share(survey: Survey) -> float:
    """The share of the samples that are plainly impulses, which is lower than their true density."""
    if survey.pixel_count < FEWEST_PIXELS or possible_photons(survey):
        return 0.0
    known = ~sliding_window_view(survey.unknown, (3, 3), (2, 3)).reshape(-1, 9).any(1)
    squares = sliding_window_view(survey.values, (3, 3), (2, 3)).reshape(-1, 9)[known]
    centres, neighbours = squares[:, 4], np.sort(np.delete(squares, 4, 1))
    return max(_share_of_spots(centres, neighbours, survey), _share_of_lone(centres, neighbours, survey))


def _share_of_spots(centres: NDArray, neighbours: NDArray, survey: Survey) -> float:
    """Clipped or coarsely stepped grain favours some values too, but those stay near their neighbours."""
    spots = find_spots(survey)
    density = float(sum(spot.density for spot in spots))
    inside = np.zeros(len(centres), bool)
    for spot in spots:
        inside |= spot.holds(centres)
    if density < SPARSEST_SPOTS or np.count_nonzero(inside) * distinct_share(survey) < FEWEST_IN_SPOTS:
        return 0.0
    return density if np.abs(centres[inside] - neighbours[inside].mean(1)).mean() > FARTHEST_DETAIL else 0.0


def _share_of_lone(centres: NDArray, neighbours: NDArray, survey: Survey) -> float:
    """Looks only where the eight neighbours agree: there, neither picture nor grain goes far from them."""
    # Clipping makes neighbours agree, however strong the grain.
    usable = (neighbours[:, 0] > survey.limits[0]) & (neighbours[:, -1] < survey.limits[1])
    if not usable.any():
        return 0.0
    spread = (neighbours[:, -1] - neighbours[:, 0])[usable]
    distance = np.abs(centres - (neighbours[:, 3] + neighbours[:, 4]) / 2)[usable]
    quiet = spread <= np.quantile(spread, QUIET_SHARE)
    spread, distance = spread[quiet], distance[quiet]
    sigma = max(np.quantile(distance, 0.25), survey.step / 2) / ndtri(0.625)  # holds if most are impulses
    farthest = np.maximum(FARTHEST_LOCAL_GRAIN * spread, max(FARTHEST_GRAIN * sigma, FARTHEST_DETAIL))
    lone = np.count_nonzero(distance > farthest)
    fewest = max(FEWEST_LONE / distinct_share(survey), RAREST_LONE * len(distance))
    return lone / len(distance) if lone >= fewest else 0.0
