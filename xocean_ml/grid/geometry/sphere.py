"""Positions and distances on the Earth, taken as a sphere."""

import math

import numpy as np

from xocean_ml.compute.jit import inlined

EARTH_RADIUS = 6_371_000.0
KM_PER_RADIAN = EARTH_RADIUS / 1000


def unit_vectors(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Positions on the unit sphere, with x, y and z on a new last axis."""
    lat, lon = np.radians(lat, dtype=float), np.radians(np.mod(lon, 360, dtype=float))
    # Broadcast last, so that a grid's axes cost one sine for each row and column.
    parts = np.broadcast_arrays(np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat))
    return np.stack(parts, axis=-1)


def lat_lon(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions in degrees at which vectors of any length point: the reverse of `unit_vectors`."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


def chord_to_km(chord: np.ndarray) -> np.ndarray:
    """The great-circle distance between unit vectors that lie `chord` apart."""
    return 2 * KM_PER_RADIAN * np.arcsin(np.minimum(chord / 2, 1.0))


#: The same, for one chord in a kernel.
chord_km = inlined(chord_to_km)


@inlined
def km_between(lat0: float, lon0: float, lat1: float, lon1: float) -> float:
    """The great-circle distance between two positions in degrees, in a kernel."""
    north, east = math.sin(math.radians(lat1 - lat0) / 2), math.sin(math.radians(lon1 - lon0) / 2)
    haversine = north**2 + math.cos(math.radians(lat0)) * math.cos(math.radians(lat1)) * east**2
    return chord_km(2 * math.sqrt(haversine))


def cell_numbers(lat: np.ndarray, lon: np.ndarray, side: float) -> np.ndarray:
    """The number of each position's cell, among cells of about equal area whose side is in degrees."""
    row = (lat + 90) // side
    across = np.maximum(1, np.round(360 / side * np.cos(np.radians((row + 0.5) * side - 90))))
    return row * np.ceil(360 / side + 1) + (lon % 360) * across // 360
