"""Finding density surfaces in water columns, and the values on them.

Inputs are (row, column, sample), with any strides, and results are (row, column, profile, surface). Profile `p`
holds the samples from `starts[p]` to `starts[p + 1]`, from the top down. On a grid each cell has one profile.
"""

import math

import numpy as np

from xocean_ml.compute.jit import kernel


@kernel
def find_surfaces(
    sigma0: np.ndarray,
    depth: np.ndarray,
    found: np.ndarray,
    starts: np.ndarray,
    levels: np.ndarray,
    gap: float,
) -> None:
    """The depth at which the water first becomes as dense as each of the rising `levels`."""
    for row, column, profile in np.ndindex(found.shape[:3]):
        surface, above, density_above = 0, math.nan, math.nan
        for sample in range(starts[profile], starts[profile + 1]):
            density, here = sigma0[row, column, sample], depth[row, column, sample]
            if math.isnan(density) or math.isnan(here):
                continue
            while surface < levels.size and levels[surface] <= density:
                if levels[surface] == density:
                    found[row, column, profile, surface] = here
                elif here - above <= gap:  # False at the top sample: the surface has outcropped.
                    share = (levels[surface] - density_above) / (density - density_above)
                    found[row, column, profile, surface] = min(above + share * (here - above), here)
                surface += 1
            if surface == levels.size:
                break
            above, density_above = here, density


@kernel
def interpolate(
    values: np.ndarray,
    witness: np.ndarray,
    depth: np.ndarray,
    surfaces: np.ndarray,
    found: np.ndarray,
    starts: np.ndarray,
    is_label: bool,
    gap: float,
) -> None:
    """The values at the depths of `surfaces`, from the nearest samples on either side where `witness` has one."""
    for row, column, profile in np.ndindex(found.shape[:3]):
        passed, stop = starts[profile], starts[profile + 1]
        upper, lower = -1, passed
        for surface in range(found.shape[3]):
            target = surfaces[row, column, profile, surface]
            if math.isnan(target):
                continue
            earlier = passed
            while passed < stop and not depth[row, column, passed] > target:
                passed += 1
            for sample in range(passed - 1, earlier - 1, -1):
                if not math.isnan(witness[row, column, sample] + depth[row, column, sample]):
                    upper = sample
                    break
            if upper < 0:
                continue
            top, value = depth[row, column, upper], np.float64(values[row, column, upper])
            if top == target:
                found[row, column, profile, surface] = value
                continue
            lower = max(lower, passed)
            while lower < stop and math.isnan(witness[row, column, lower] + depth[row, column, lower]):
                lower += 1
            if lower == stop or depth[row, column, lower] - top > gap:
                continue
            share, below = (target - top) / (depth[row, column, lower] - top), values[row, column, lower]
            if is_label:
                found[row, column, profile, surface] = value if share <= 0.5 else below
            else:
                found[row, column, profile, surface] = value + share * (below - value)
