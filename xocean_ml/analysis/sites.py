"""Looking up a product at core or coral sites."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import xarray as xr

from xocean_ml.chemistry.barite import (
    COEFFICIENTS,
    USUAL_SALINITY,
    BariteCoefficients,
    barite_saturation,
    equivalent_temperature,
)
from xocean_ml.compute.blocks import pointwise
from xocean_ml.grid.collocate.collocation import HEIGHT, collocate
from xocean_ml.grid.collocate.seabed import site_depth
from xocean_ml.quantities.door.companions import companion_names
from xocean_ml.quantities.door.field import DERIVED_FROM, SOURCE
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import claim
from xocean_ml.quantities.lookup import identify, plain
from xocean_ml.quantities.seawater import pressure_from_depth


def _coefficients(made: Mapping[Any, Any]) -> BariteCoefficients:
    if "coefficient_values" not in made:
        return COEFFICIENTS["default"]
    return BariteCoefficients.from_numbers(made["coefficient_values"], made["coefficients"])


def _barium_behind(ds: xr.Dataset, made: Mapping[Any, Any]) -> str | None:
    sources = [source for source in json.loads(made.get(DERIVED_FROM, "[]")) if source in ds]
    return next((source for source in sources if identify(source, ds[source].attrs).name == "barium"), None)


def _holding(ds: xr.Dataset, quantity: str) -> list[str]:
    return [
        str(name) for name, array in ds.data_vars.items() if identify(str(name), array.attrs).name == quantity
    ]


def _labelled(values: xr.Variable, units: str) -> xr.Variable:
    return xr.Variable(values.dims, values.data, {"units": units})


def _equivalent_water(found: xr.Dataset, name: str, made: Mapping[Any, Any]) -> dict[str, xr.Variable]:
    """A temperature and salinity that give the product's Omega at its own level, above the site."""
    inputs = Inputs(found, {"omega_barite": name, "barium": _barium_behind(found, made)})
    (pressure,) = pointwise(
        pressure_from_depth, [site_depth(found) - found.variables[HEIGHT], inputs.get("lat")]
    )
    columns = [inputs.get("omega_barite") / inputs.get("barium"), pressure]
    (temperature,) = pointwise(partial(equivalent_temperature, _coefficients(made)), columns)
    salinity = xr.Variable((), USUAL_SALINITY)
    return {"_temperature": _labelled(temperature, "degC"), "_salinity": _labelled(salinity, "1")}


def at_sites(ds: xr.Dataset, sites: xr.Dataset, *, bottom: bool = False, **options: Any) -> xr.Dataset:
    """Look up the product, with its intervals, at the sites of cores or corals.

    Omega is for each site's own pressure, with the product's coefficients, and with
    `omega_barite_alternative` for the other set. It is computed afresh from barium, temperature and salinity;
    a saved product that lacks the last two has its Omega carried down from its deepest level.

    Parameters
    ----------
    sites
        Places with `lat` and `lon` in degrees and `depth` in m, as `read_observations` gives them.
    bottom
        Take bottom water, for sediment cores: the deepest wet level, with `height_above_site` in m.
    **options
        Passed to `collocate`.

    Returns
    -------
    xarray.Dataset
        The sites with the product's variables, in the product's units.

    Examples
    --------
    >>> depth = ("obs", [3800.0, 4200.0], {"units": "m"})
    >>> cores = xr.Dataset(coords={"lat": ("obs", [30, 30]), "lon": ("obs", [-40, -160]), "depth": depth})
    >>> xo.simulated.interior().tracer.at_sites(cores).omega_barite.values.round(2)
    array([0.54, 1.01])
    """
    if not isinstance(sites, xr.Dataset):
        raise TypeError("sites must be a Dataset. Read the list with xocean_ml.read_observations first.")
    sites = plain(sites)
    omega = _holding(ds, "omega_barite")
    has_barium = bool(_holding(ds, "barium"))
    has_water = has_barium and all(map(Inputs(ds).has, ("temperature", "salinity")))
    if omega and bottom and not has_barium:
        raise ValueError(
            f"Omega at a site's own pressure needs the barium that it was made from. Keep that, or drop {omega[0]!r}."
        )
    product = claim(ds, omega, overwrite=True) if has_water else ds
    if clash := [
        name for name, variable in product.data_vars.items() if SOURCE in variable.attrs and name in sites
    ]:
        raise ValueError(
            f"The sites already have {clash[0]!r}, which would hide the product's. Rename theirs."
        )
    found = collocate(sites, product, bottom=bottom, **options)
    if has_water:
        names = omega or ["omega_barite"]
    elif bottom:
        names = [name for name in omega if name in found]
    else:
        return found
    for name in names:
        made = ds.variables[name].attrs if omega else {}
        water = {"_depth": _labelled(site_depth(found), "m")} if bottom else {}
        if not has_water:
            water |= _equivalent_water(found, name, made)
            found = found.drop_vars([name, *companion_names(found, name).values()])
        chosen: dict[str, Any] = {key.removeprefix("_"): key for key in water}
        barium = _barium_behind(found, made)
        found = barite_saturation(
            found.assign(water), _coefficients(made), name=name, barium=barium, **chosen
        )
        found = found.drop_vars(water)
    return found
