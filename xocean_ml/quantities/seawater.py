"""TEOS-10 conversions from gsw, as block functions. Units: degC, practical salinity, dbar, m."""

import gsw
import numpy as np

#: Stands in where temperature or salinity is unknown; within 0.5 % of any open-ocean surface water.
REFERENCE_DENSITY = 1025.0
#: In degC. Where nothing says how much ice there is, colder water counts as covered and warmer as open.
FREEZING = -1.5
#: Without a latitude, depth and pressure convert to within 0.3 %.
MID_LATITUDE = 45.0
_BALTIC_SOUTH, _BALTIC_NORTH = 50.0, 69.0

Column = np.ndarray


def pressure_from_depth(depth: Column, lat: Column) -> list[Column]:
    return [gsw.p_from_z(-np.maximum(depth, 0.0), np.where(np.isnan(lat), MID_LATITUDE, lat))]


def depth_from_pressure(pressure: Column, lat: Column) -> list[Column]:
    return [-gsw.z_from_p(np.maximum(pressure, 0.0), np.where(np.isnan(lat), MID_LATITUDE, lat))]


def practical_from_absolute(salinity: Column, pressure: Column, lon: Column, lat: Column) -> list[Column]:
    return [gsw.SP_from_SA(salinity, pressure, lon % 360, lat)]


def practical_from_reference(salinity: Column) -> list[Column]:
    return [gsw.SP_from_SR(salinity)]


def in_situ_from_potential(temperature: Column, salinity: Column, pressure: Column) -> list[Column]:
    return [gsw.pt_from_t(gsw.SR_from_SP(salinity), temperature, 0.0, pressure)]


def in_situ_from_conservative(temperature: Column, salinity: Column, pressure: Column) -> list[Column]:
    return [gsw.t_from_CT(gsw.SR_from_SP(salinity), temperature, pressure)]


def surface_density(temperature: Column, salinity: Column) -> list[Column]:
    reference = gsw.SR_from_SP(salinity)
    density = gsw.rho(reference, gsw.CT_from_pt(reference, temperature), 0.0)
    return [np.where(np.isnan(density), REFERENCE_DENSITY, density)]


def absolute_over_practical(pressure: Column, lon: Column, lat: Column, sea: Column) -> list[Column]:
    """Absolute over practical salinity, outside the Baltic. Longitudes run from 0 to 360.

    An unknown place has the reference composition. So has one where `sea` is missing, which saves its look-up.
    """
    anomaly = gsw.SAAR(pressure + 0 * sea, lon, lat)
    return [gsw.SR_from_SP(1.0) * (1 + np.where(np.isfinite(anomaly), anomaly, 0.0))]


def absolute_from_practical(salinity: Column, ratio: Column, lon: Column, lat: Column) -> Column:
    """As `gsw.SA_from_SP`, with the costly look-up of `absolute_over_practical` made once for all times."""
    absolute = salinity * ratio
    near = np.flatnonzero((lat > _BALTIC_SOUTH) & (lat < _BALTIC_NORTH))
    baltic = gsw.SA_from_SP_Baltic(salinity[near], lon[near], lat[near])
    absolute[near] = np.where(np.isfinite(baltic), baltic, absolute[near])
    return absolute
