"""A model as text and as a notebook's HTML."""

import html
from typing import TYPE_CHECKING

import pandas as pd

from xocean_ml.learn.regressors.blend import Blend

if TYPE_CHECKING:
    from xocean_ml.learn.model import Model

_COLUMNS = {"r2": "R2", "rmse": "RMSE", "mae": "MAE", "bias": "bias", "r2_transformed": "R2 (fitted scale)"}


def title(model: "Model") -> str:
    units = f" [{model.target.units}]" if model.target.units else ""
    return f"Model of {model.target.name}{units}: {model.method}" + ", from simulated data" * model.simulated


def _facts(model: "Model") -> list[str]:
    facts, record = [f"Predictors: {', '.join(model.predictors)}"], model.provenance
    if isinstance(model.regressor, Blend):
        shares = zip(model.regressor.names, model.regressor.weights, strict=True)
        facts.append("Blend: " + ", ".join(f"{name} {weight:.0%}" for name, weight in shares))
    if "samples" in record:
        scale = "" if model.target.transform == "none" else f", on the {model.target.transform} scale"
        facts.append(f"Fitted to {record['samples']} complete samples of {record['samples_offered']}{scale}")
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
