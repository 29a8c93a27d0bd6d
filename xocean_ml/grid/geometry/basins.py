"""Ocean basins, from coarse model-made outlines or the user's own mask."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from xocean_ml.compute.blocks import pointwise
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.labels import read_labels
from xocean_ml.grid.geometry.locating import Locator
from xocean_ml.quantities.door.companions import flag_attrs
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach
from xocean_ml.quantities.enclosed_seas import in_enclosed_sea, in_outline
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.provenance import Step

BASINS = ("Atlantic", "Pacific", "Indian", "Arctic", "Southern")
_ARCTIC_EDGE = 66.0  # The Bering, Davis and Denmark straits.

# fmt: off
_ATLANTIC = (
    # From Cape Horn up the spine of the Americas,
    (-67.3, -91), (-67.3, -55.5), (-69, -54.5), (-71, -52), (-71.5, -45), (-69, -30), (-68, -18), (-76, -8),
    (-76.5, 3), (-77, 7.3), (-77.6, 8.4), (-78.6, 9.2), (-79.6, 9.2), (-80.5, 8.7), (-81.5, 8.5),
    (-82.7, 8.9), (-84, 10), (-85, 12), (-87, 14.3), (-91, 15.5), (-94.5, 17.2), (-99, 19),
    (-104, 26), (-110, 45), (-110, 67),
    # then round the Baltic and the Mediterranean to Suez and Cape Agulhas.
    (42, 67), (42, 34), (35, 30.5), (31, 30.3), (30, 10), (20, -30), (20, -91),
)
_INDIAN = (
    (20, -91), (20, -30), (30, 10), (31, 30.3), (35, 30.5), (42, 34), (98, 34),
    # Down the Malay Peninsula, along Sumatra, Java and Timor, and across Australia to Tasmania.
    (99.2, 13), (98.8, 10), (99.6, 8), (101.5, 5), (103.5, 1.5), (102.5, -1), (104.8, -5), (106.5, -6.6),
    (112, -7.6), (115, -8.4), (122, -8.6), (126, -8.8), (131, -8), (132.5, -12.5), (135, -20), (146.9, -36),
    (146.9, -91),
)
_HUDSON_BAY = ((-98, 67), (-98, 50.5), (-76, 50.5), (-65, 58), (-64.6, 60.3), (-65.5, 62), (-71, 67))
_WHITE_SEA = ((31, 67), (31, 63), (45, 63), (45, 67))
# fmt: on


def _outline_codes(lat: np.ndarray, lon: np.ndarray, southern: float | None) -> np.ndarray:
    arctic = (lat >= _ARCTIC_EDGE) | in_outline(_HUDSON_BAY, lat, lon) | in_outline(_WHITE_SEA, lat, lon)
    first_match = {
        -1: ~((np.abs(lat) <= 90.001) & np.isfinite(lon)) | in_enclosed_sea(lat, lon),
        BASINS.index("Southern"): lat < (-np.inf if southern is None else southern),
        BASINS.index("Arctic"): arctic,
        BASINS.index("Atlantic"): in_outline(_ATLANTIC, lat, lon),
        BASINS.index("Indian"): in_outline(_INDIAN, lat, lon),
    }
    return np.select(list(first_match.values()), list(first_match), BASINS.index("Pacific"))


class _Classifier:
    """Gives positions their basin codes, from our outlines or from a mask that is read once."""

    def __init__(self, southern: float | None, mask: xr.DataArray | None) -> None:
        if southern is not None and not -90 <= southern <= 0:
            raise ValueError(f"southern={southern!r} must be a latitude from -90 to 0, such as -60.")
        self.southern = southern
        self.names: tuple[str, ...] = BASINS
        self.locator: Locator | None = None
        if mask is None:
            return
        if not isinstance(mask, xr.DataArray):
            raise TypeError(f"mask= takes a DataArray of labels, not {type(mask).__name__}.")
        grid = mask.coords.to_dataset()
        self.locator = Locator(grid)
        horizontal = Axes.of(grid).horizontal
        labels = mask.variable.squeeze([d for d in mask.dims if d not in horizontal and mask.sizes[d] == 1])
        if labels.ndim != 2:
            raise ValueError(f"The mask has the dimensions {mask.dims}. Select one map from it.")
        remedy = "Give it whole numbers or text, one label for each basin."
        codes, names = read_labels(loaded(labels).transpose(*horizontal), "The mask", remedy)
        self.codes = np.where(codes.values < names.size, codes.values, -1)
        self.names = tuple(map(str, names.astype(int) if names.dtype.kind == "b" else names))

    def __call__(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        if self.locator is None:
            return _outline_codes(lat, lon, self.southern)
        rows, columns = self.locator.locate(lat.ravel(), lon.ravel())
        inside = (rows.own >= 0) & (columns.own >= 0)
        return np.where(inside, self.codes[rows.own, columns.own], -1).reshape(lat.shape)

    def as_flags(self, lat: np.ndarray, lon: np.ndarray) -> list[np.ndarray]:
        codes = self(lat, lon)
        return [np.where(codes < 0, np.nan, codes)]


def basin_codes(
    lat: ArrayLike, lon: ArrayLike, *, southern: float | None = -60.0, mask: xr.DataArray | None = None
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The basin of each position as an index (-1 for none), and the names that it indexes.

    `lat` and `lon` are in degrees and are broadcast together. See `basins` for the rest.
    """
    classify = _Classifier(southern, mask)
    return classify(*np.broadcast_arrays(np.asarray(lat, float), np.asarray(lon, float))), classify.names


def basins(
    ds: xr.Dataset,
    *,
    southern: float | None = -60.0,
    mask: xr.DataArray | None = None,
    name: str = "basin",
    overwrite: bool = False,
) -> xr.Dataset:
    """Add the ocean basin of each sample or cell, as a flag with `flag_values` and `flag_meanings`.

    The basins are Atlantic (with the Mediterranean and Baltic), Pacific, Indian, Arctic and Southern. The
    outlines do not tell land from sea. The Black and Caspian seas and missing positions get no basin.

    Parameters
    ----------
    ds
        Anything with a latitude and a longitude.
    southern
        The latitude at which the Southern Ocean starts; None carries the other basins to Antarctica.
    mask
        Your own map of integer or text labels, used in place of the outlines and of `southern`. Names come
        from its `flag_meanings` if it has them. Positions outside it or on a missing label get no basin.
    name, overwrite
        The new variable's name, and whether it may replace an existing one.

    Returns
    -------
    xarray.Dataset
        The input, plus each basin's number. `by="basin"` in `mean` and `total` then uses it.

    Examples
    --------
    >>> basin = xr.Dataset(coords={"lat": ("obs", [30.0]), "lon": ("obs", [-40.0])}).tracer.basins().basin
    >>> basin.flag_meanings.split()[int(basin[0])]
    'Atlantic'
    """
    classify = _Classifier(southern, mask)
    inputs = Inputs(ds)
    (codes,) = pointwise(classify.as_flags, [inputs.get("lat"), inputs.get("lon")])
    attrs = {"long_name": "ocean basin"} | flag_attrs(["_".join(label.split()) for label in classify.names])
    return attach(ds, [Field(name, codes, attrs)], Step("basins"), inputs.used, overwrite)
