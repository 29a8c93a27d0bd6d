"""A model as text and as a notebook's HTML."""

import html
from typing import TYPE_CHECKING

import pandas as pd
from scipy.special import ndtri

from xocean_ml.learn.regressors.blend import Blend

if TYPE_CHECKING:
    from xocean_ml.learn.model import Model

_COLUMNS = {"r2": "R2", "rmse": "RMSE", "mae": "MAE", "bias": "bias", "r2_transformed": "R2 (fitted scale)"}
_MOST_NAMED = 3
_REACH = float(ndtri(0.95))


def title(model: "Model") -> str:
    units = f" [{model.target.units}]" if model.target.units else ""
    return f"Model of {model.target.name}{units}: {model.method}" + ", from simulated data" * model.simulated


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def outlier_in_words(row: pd.Series) -> str:
    """One row of `model.outliers`."""
    where = f"row {row['source_row']}" if "source_row" in row else f"obs {row['obs']}"
    where += f" of {row['source_file']}" if "source_file" in row else ""
    return f"{where}: {row['value']:.4g} for about {row['expected']:.3g}, {row['reason']}"


def drift_in_words(model: "Model") -> str:
    """The samples' long-term change, if it was fitted or is clear; else nothing."""
    drift, target = model.drift, model.target
    if drift is None or not (drift.is_fitted or drift.is_clear):
        return ""
    factor, units = {"none": (1, target.units or ""), "log": (100, "%")}.get(
        target.transform, (1, "in asinh")
    )
    rate = f"{factor * drift.mean_rate:+.3g} +- {factor * _REACH * drift.mean_rate_std:.2g} {units}".strip()
    change = f"by {rate} a year (90 % interval) from {int(drift.first)} to {int(drift.last)}"
    if drift.is_fitted:
        return f"The sampled waters changed {change}"
    return (
        f"The samples of {target.name} drift {change}, and this model knows no years, so it holds for about "
        f"{int(drift.middle)} alone. Add 'year' to the predictors"
    )


def findings(model: "Model", with_values: bool = True) -> list[str]:
    """What the fit found in its samples, in sentences without full stops."""
    record, outliers, lines = model.provenance, model.outliers, []
    aside = outliers[outliers["set_aside"]]
    if len(aside):
        shown = [outlier_in_words(row) for _, row in aside.head(_MOST_NAMED).iterrows()]
        more = "; ..." * (len(aside) > _MOST_NAMED)
        named = f" ({'; '.join(shown)}{more})" if with_values else ""
        lines.append(f"Set aside {_counted(len(aside), 'outlier')}{named}")
    if kept := len(outliers) - len(aside):
        lines.append(f"Kept {_counted(kept, 'sample')} far from the held-out prediction, as real extremes")
    if (offsets := model.offsets)["removed"].any():
        clear = int((offsets["offset"].abs() > offsets["error"]).sum())
        lines.append(f"Took off the cruises' offsets, of which {clear} of {len(offsets)} exceed their errors")
    if change := drift_in_words(model):
        lines.append(change)
    if (counted := record.get("samples_counted", 0)) < 0.9 * record.get("samples", 0) and counted:
        lines.append(f"Crowded rows count as their places, so the samples count as {counted:,}")
    if censored := record.get("samples_censored"):
        lines.append(f"Fitted {_counted(censored, 'value')} below detection as censored")
    if record.get("samples_with_errors"):
        lines.append("Weighted the samples by their standard errors")
    if unchecked := record.get("unchecked_predictors"):
        lines.append(
            f"The skill is for the samples' own {', '.join(unchecked)}; collocate first to get a map's"
        )
    return lines


def _facts(model: "Model") -> list[str]:
    facts, record = [f"Predictors: {', '.join(model.predictors)}"], model.provenance
    if isinstance(model.regressor, Blend):
        shares = zip(model.regressor.names, model.regressor.weights, strict=True)
        facts.append("Blend: " + ", ".join(f"{name} {weight:.0%}" for name, weight in shares))
    if "samples" in record:
        scale = "" if model.target.transform == "none" else f", on the {model.target.transform} scale"
        facts.append(f"Fitted to {record['samples']} complete samples of {record['samples_offered']}{scale}")
    facts += findings(model)
    facts += [f"After {reference}" for reference in record.get("references", [])] + record.get("notes", [])
    if model.validation is None:
        return [*facts, "Not validated here, so its skill is unknown"]
    if "coverage" in (main := model.validation.skill[0]):
        facts.append(f"90 % intervals held {main['coverage']:.0%} of the held-out samples")
    return facts


def _table(model: "Model") -> pd.DataFrame:
    skill = model.skill
    columns = [name for name in _COLUMNS if model.target.transform != "none" or "transformed" not in name]
    return (
        skill[[*columns, "description"]]
        .rename(columns=_COLUMNS | {"description": "held out"})
        .rename_axis(None)
    )


def as_text(model: "Model") -> str:
    table = [_table(model).to_string(float_format="{:.3g}".format)] if model.validation else []
    return "\n".join([title(model), *(f"  {fact}" for fact in _facts(model)), *table])


def as_html(model: "Model") -> str:
    facts = "".join(f"<li>{html.escape(fact)}</li>" for fact in _facts(model))
    table = _table(model).to_html(float_format="{:.3g}".format) if model.validation else ""
    return f"<div><strong>{html.escape(title(model))}</strong><ul>{facts}</ul>{table}</div>"
