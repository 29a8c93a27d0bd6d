"""The predictors of a fit that names none."""

import xarray as xr

from xocean_ml.learn.features.origins import without_filled
from xocean_ml.quantities.door.inputs import SURFACE_METRES, Inputs
from xocean_ml.quantities.lookup import find_optional

_USUAL_PREDICTORS = (
    *("depth", "temperature", "salinity", "sst", "sss", "oxygen", "phosphate", "nitrate", "silicate"),
    *("log(mld)", "log(chl)", "par"),
)
#: The share of the target's samples that a predictor must have, and that a set of gappy ones must share.
_NEARLY_ALL, _MOST = 0.9, 0.6


def usual_predictors(ds: xr.Dataset, target: str) -> list[str]:
    """The common hydrographic predictors that nearly all the target's samples have.

    Where that would leave out half of them or more, the samples with gaps are left out instead, if few.
    """
    inputs, taken = Inputs(ds), {target}
    measured = without_filled(ds, target, ds.variables[target].to_base_variable()).notnull()
    present = {}
    for label in _USUAL_PREDICTORS:
        name = label.removeprefix("log(").removesuffix(")")
        found = find_optional(ds, name) or (find_optional(ds, "pressure") if name == "depth" else None)
        if found and found not in taken:
            taken.add(found)
            present[label] = inputs.get(name).notnull() & measured

    # A sea-surface grid has no depth to give.
    may_be_surface = "depth" in present and "sst" in present and "temperature" not in present
    if may_be_surface and not (inputs.get("depth") > SURFACE_METRES).any():
        del present["depth"]

    def share(mask: xr.Variable) -> float:
        return float(mask.mean() / measured.mean()) if measured.any() else 1.0

    shares = {label: share(mask) for label, mask in present.items()}
    if not any(shares.values()):
        raise ValueError(
            "The samples have none of the usual predictors. Pass predictors=[...], or collocate first."
        )
    full = [label for label in shares if shares[label] >= _NEARLY_ALL]
    gappy = [label for label in shares if 0 < shares[label] < _NEARLY_ALL]
    if not gappy or len(gappy) < len({*full} - {"depth"}):
        return full
    common, complete = [label for label in shares if shares[label] >= _MOST], measured
    for label in common:
        complete = complete & present[label]
    if {*common} - {"depth"} and share(complete) >= _MOST:
        return common
    gaps = ", ".join(f"{label} in {1 - shares[label]:.0%}" for label in gappy)
    raise ValueError(
        f"Too many samples of {target!r} lack predictors: {gaps}. Fill the gaps with collocate(grid), with a "
        "grid that covers the samples, or choose with predictors=[...]."
    )
