"""The Black and Caspian seas, whose water is not ordinary seawater. The coarse outlines are model-made."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

#: Corners as (longitude, latitude). They run over land, so that they need follow no coast.
Outline = Sequence[tuple[float, float]]

_BLACK_AND_AZOV = (
    (26.8, 42.0), (28.0, 41.4), (29.1, 41.15), (30.5, 40.9), (32.0, 40.0), (43.0, 40.0), (43.0, 48.0),
    (26.8, 48.0),
)  # fmt: skip
_CASPIAN = ((46.0, 35.5), (56.0, 35.5), (56.0, 48.0), (46.0, 48.0))


def in_outline(outline: Outline, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Whether positions lie inside an outline, whatever their longitude range. False where missing."""
    (west, south), (east, north) = np.min(outline, axis=0), np.max(outline, axis=0)
    lat, lon = np.asarray(lat), np.asarray(lon)
    near = np.array(
        np.broadcast_to((lat >= south) & (lat <= north), np.broadcast_shapes(lat.shape, lon.shape))
    )
    if not near.any():
        return near
    with np.errstate(invalid="ignore"):
        x = west + (np.broadcast_to(lon, near.shape)[near].astype(float) - west) % 360
    boxed = x <= east
    near[near.copy()] = boxed
    x, y = x[boxed], np.broadcast_to(lat, near.shape)[near]
    inside = np.zeros(x.shape, bool)
    for (x0, y0), (x1, y1) in zip(outline, [*outline[1:], outline[0]], strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
    near[near.copy()] = inside
    return near


def in_enclosed_sea(lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
    """Whether positions (degrees, broadcast together) lie in or beside the Black, Azov or Caspian Sea."""
    return in_outline(_BLACK_AND_AZOV, lat, lon) | in_outline(_CASPIAN, lat, lon)
