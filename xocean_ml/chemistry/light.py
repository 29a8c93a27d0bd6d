"""Light in the mixed layer, and what is estimated from ocean colour. Inputs are in the table's units."""

import numpy as np

Column = np.ndarray
#: Shortwave W m-2 in 1 mol photons m-2 d-1: PAR is 43 % of it, at 2.77e18 photons per joule.
_WATTS_PER_PAR = 6.02214e23 / (0.43 * 2.77e18 * 86400)
#: A fixed value stands in for the paper's mean iPAR, so that samples and grids share one scale.
_REFERENCE_IPAR = 1500e-6


def solar_radiation_dose(par: Column, kd490: Column, mld: Column) -> Column:
    """Mean shortwave irradiance in the mixed layer, in W m-2 (Wang et al. 2020, equation 10)."""
    optical_depth = np.maximum(kd490 * mld, 1e-12)
    return _WATTS_PER_PAR * par * -np.expm1(-optical_depth) / optical_depth


def euphotic_depth(kd490: Column) -> Column:
    """The depth in m that 1 % of surface light reaches."""
    return 4.6 / np.where(kd490 > 0, kd490, np.nan)


def net_community_production(npp: Column, sst: Column) -> Column:
    """In the units of `npp`, as McNabb and Tortell (2022) estimate it."""
    return 8.57 * npp / (17.9 + sst)


def fluorescence_ratio(nflh: Column, chl: Column) -> Column:
    """nFLH:Chl, a sign of iron limitation."""
    return nflh / np.where(chl > 0, chl, np.nan)


def fluorescence_yield(nflh: Column, chl: Column, ipar: Column) -> Column:
    """The yield corrected for quenching (McNabb and Tortell 2022, equation 4)."""
    return fluorescence_ratio(nflh, chl) * chl**0.316 / (0.0147 * 100) * ipar / _REFERENCE_IPAR
