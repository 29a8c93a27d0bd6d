"""How the errors that remain on a reduced map are related."""

from dataclasses import replace

import numpy as np

from xocean_ml.grid.totals.summed_error import depth_correlation, in_time, repeating_share
from xocean_ml.grid.totals.terms import independent_share
from xocean_ml.grid.totals.weighting import Line
from xocean_ml.quantities.door.uncertainty import ErrorStructure


def _mean_over_groups(line: Line, pair_sums: np.ndarray) -> float:
    """The mean correlation within a group, from each group's sum over pairs."""
    wholes = line.weights.sum(axis=1) ** 2
    return float(pair_sums.sum() / wholes.sum()) if wholes.any() else 1.0


def _in_depth(depth: Line, error: ErrorStructure) -> float:
    weights = depth.weights.toarray()
    return _mean_over_groups(depth, weights @ depth_correlation(depth.position, error) * weights)


def _in_time(time: Line, error: ErrorStructure) -> list[float]:
    """What is left of the part that repeats, and of any that passes."""
    left = []
    for share, weights, links in in_time(time, error):
        days = weights.sum(axis=1)[:, None]
        left.append(share * _mean_over_groups(time, links.pair_sums(days, days)))
    return left


def remaining(name: str, error: ErrorStructure, time: Line, depth: Line) -> ErrorStructure:
    """The structure of a "std" or "tilt" after averaging, which shrinks the independent part most.

    One set of shares must serve for the whole map, so they are those of a full column with even errors.
    """
    times = [1.0] if name == "tilt" else _in_time(time, error)
    correlated = error.correlated_share * _in_depth(depth, error) * sum(times)
    independent = independent_share(error)
    for line in (time, depth):
        independent *= _mean_over_groups(line, line.weights.power(2).sum(axis=1))
    if not (whole := error.systematic_share + correlated + independent):
        return error
    is_changed = name == "std" and repeating_share(time, error) < 1 and sum(times) > 0
    return replace(
        error,
        systematic_share=float(error.systematic_share / whole),
        correlated_share=float(correlated / whole),
        repeating_share=times[0] / sum(times) if is_changed else error.repeating_share,
    )
