"""The smooth shapes, in space and in time, of which the long-term term and its rivals are sums."""

import numpy as np
from scipy.spatial.distance import cdist

from xocean_ml.grid.geometry.sphere import chord_to_km, unit_vectors
from xocean_ml.learn.drift.term import Patterns, independent, likeness, root_depth

_ZONES, _MOST_REGIONS, KNOTS, _BENDS = 6, 80, 41, 5
#: Rates vary over this distance at most, in Earth radii (about 3800 km), and over a smaller region's own size.
_LONGEST = 0.6
#: Samples within this many roots of a metre, such as 0 to 25 m, are one layer.
_ONE_LAYER, _ANY_DEPTH = 5.0, 110.0
#: How many of the broadest patterns have spells of their own.
_WITH_SPELLS = {"belts": 5, "regions": 12}


def _spread_out(points: np.ndarray, most: int, apart: float) -> np.ndarray:
    """Some of the points, each the farthest from those before it, until all are near one."""
    chosen, distances = [0], np.linalg.norm(points - points[0], axis=1)
    while len(chosen) < most and distances.max() > apart:
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return points[chosen]


def patterns_among(lat: np.ndarray, lon: np.ndarray, depth: np.ndarray) -> Patterns | None:
    placed = np.isfinite(lat + lon)
    if not placed.any():
        return None
    places, roots = unit_vectors(lat, lon)[placed], root_depth(depth)[placed]
    extent = np.sqrt(places.var(axis=0).sum())
    known = np.isfinite(roots)
    if known.mean() > 0.5 and np.ptp(roots[known]) > _ONE_LAYER:
        places, roots, thickness = places[known], roots[known], np.ptp(roots[known]) / 4
    else:
        roots, thickness = np.zeros(roots.size), _ANY_DEPTH
    lengths = np.array([*[np.clip(extent, 0.02, _LONGEST)] * 3, thickness])
    points = np.column_stack([places, roots]) / lengths
    return Patterns.around(lengths, _spread_out(points, _MOST_REGIONS, 0.5))


def main_parts(correlation: np.ndarray) -> np.ndarray:
    """Shapes with independent weights that have this correlation together; the largest comes last."""
    sizes, shapes = np.linalg.eigh(correlation)
    return shapes * np.sqrt(sizes.clip(0))


def broadest(shapes: dict[str, np.ndarray]) -> np.ndarray:
    return np.hstack([shapes[kind][:, -count:] for kind, count in _WITH_SPELLS.items()])


def zones_of(lat: np.ndarray) -> np.ndarray:
    """(site, function) of latitude alone."""
    scaled = (lat[:, None] - np.nanmin(lat)) / max(np.nanmax(lat) - np.nanmin(lat), 1.0) * _ZONES
    centres = np.linspace(0, _ZONES, 2 * _ZONES + 1)[:, None]
    return likeness(scaled, centres) @ independent(centres)


def bend_shapes(span: float) -> np.ndarray:
    """(knot, shape): the main ways to depart from a line, if the pace wanders by 1 over the span."""
    step = np.linspace(0, 1, KNOTS)
    paths = np.maximum(step[:, None] - step, 0) * span / np.sqrt(KNOTS)
    lines = np.column_stack([np.ones(KNOTS), step])
    shapes, sizes, _ = np.linalg.svd(paths - lines @ np.linalg.lstsq(lines, paths)[0])
    return shapes[:, :_BENDS] * sizes[:_BENDS]


def error_structure(patterns: Patterns, correlation: float) -> dict[str, float]:
    """An `ErrorStructure` with this mean correlation between the sampled waters."""
    places, roots = np.split(patterns.centres * patterns.lengths, [3], axis=1)
    km, metres = chord_to_km(cdist(places, places)), cdist(roots**2, roots**2)
    reach_km = 2 * float(chord_to_km(patterns.lengths[0]))
    reach_m = float(2 * patterns.lengths[-1]) ** 2
    for _ in range(30):
        decaying = float(np.exp(-km / reach_km - metres / reach_m).mean())
        if decaying <= correlation + 1e-9:
            break
        reach_km, reach_m = 0.9 * reach_km, 0.9 * reach_m
    common = float(np.clip((correlation - decaying) / max(1 - decaying, 1e-9), 0, 1))
    return {
        "systematic_share": common,
        "correlated_share": 1 - common,
        "horizontal_km": reach_km,
        "vertical_m": reach_m,
    }
