"""The `search` verb: every subset of the predictors, ranked on held-out samples."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.compute.tasks import map_tasks
from xocean_ml.io.downloads import cache_folder
from xocean_ml.learn.drift.years import is_year
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.problem import prepare
from xocean_ml.learn.regressors.methods import Method
from xocean_ml.learn.validation.choosing import choose_folds
from xocean_ml.learn.validation.skill import scores_on_both_scales
from xocean_ml.quantities.provenance import is_simulated
from xocean_ml.version import __version__

MOST_CANDIDATES = 16
#: The number of the predictor "year", which is none of the samples' own.
_YEAR = -1
_METRICS = ("rmse", "mae", "mape", "rmse_transformed", "mae_transformed")


class _Rows(tuple[int, ...]):
    """Row numbers that are not copied one by one, as pandas would copy `attrs` at every step."""

    def __deepcopy__(self, memo: Any) -> "_Rows":
        return self


def _score_subset(
    samples: Samples, method: Method, rows: dict[str, np.ndarray], shifts: np.ndarray, subset: Sequence[int]
) -> dict[str, float]:
    shifts = shifts * (_YEAR in subset)
    chosen = replace(
        samples.with_predictors([number for number in subset if number != _YEAR]), offsets=shifts
    )
    encoder, regressor = method.fit(chosen.take(rows["train"]))
    fitted = {
        part: regressor.predict(encoder(chosen.columns[:, rows[part]])) + shifts[rows[part]]
        for part in rows
        if part != "train"
    }
    target = samples.target.smeared(
        samples.values[rows["selection"]], fitted["selection"], samples.weights[rows["selection"]]
    )
    return {
        f"{part}_{name}": value
        for part, predicted in fitted.items()
        for name, value in scores_on_both_scales(
            target, samples.values[rows[part]], predicted, samples.weights[rows[part]]
        ).items()
    }


def divide(
    samples: Samples, selection: Any, test: Any, seed: int
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The rows to train on, to rank on and to test on, and a description of each held-out part."""
    rest, rows, described = np.arange(len(samples)), {}, {}
    for part, split in (("test", test), ("selection", selection)):
        if split is not None:
            found = choose_folds(samples.take(rest), split, seed)
            kept, aside = found.pairs[0]
            rest, rows[part] = rest[kept], rest[aside]
            described[part] = (
                f"the first fold of {found.description}" if len(found.pairs) > 1 else found.description
            )
    return {"train": rest} | dict(sorted(rows.items())), described


def _subsets(
    candidates: list[str], always: list[str], listed: Sequence[Sequence[str]] | None, count: int
) -> dict[tuple[int, ...], tuple[int, ...]]:
    """From the numbers of each choice of candidates to those of its predictors among the samples' `count`."""
    numbers = range(len(candidates))
    if listed is None:
        choices = [chosen for size in numbers for chosen in combinations(numbers, size + 1)]
    else:
        choices = [tuple(sorted(map(candidates.index, subset))) for subset in listed]
    own = iter(range(count))
    number_of = [_YEAR if is_year(label) else next(own) for label in candidates]
    fixed = (*own, _YEAR) if any(map(is_year, always)) else tuple(own)
    subsets = {chosen: (*(number_of[number] for number in chosen), *fixed) for chosen in choices}
    return {
        chosen: subset for chosen, subset in subsets.items() if subset != (_YEAR,)
    }  # It is no model alone.


def _fingerprint(samples: Samples, method: Method, rows: dict[str, np.ndarray]) -> str:
    settings = (__version__, samples.target, samples.predictors, method.name, method.scaling, method.seed)
    parameters = method.settings if isinstance(method.choice, str) else method.choice.get_params()
    digest = hashlib.sha256(repr((settings, parameters)).encode())
    for array in (
        samples.columns,
        samples.values,
        samples.weights * samples.precision,
        samples.place("lat"),
        samples.place("lon"),
        samples.place("year"),
        *rows.values(),
    ):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _resume(path: Path, fingerprint: str) -> dict[tuple[int, ...], dict[str, float]]:
    """Start the progress file or read it back, without any line that an interruption cut short."""
    header = json.dumps({"xocean_ml_search": fingerprint}).encode() + b"\n"
    if not path.exists() or header.startswith(text := path.read_bytes()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(header)
        return {}
    if not text.startswith(header):
        raise ValueError(
            f"{path} is not the progress of this search. Delete it, or pass another checkpoint=."
        )
    whole, done = text[: text.rindex(b"\n") + 1], {}
    os.truncate(path, len(whole))
    for line in whole.splitlines()[1:]:
        with suppress(ValueError, TypeError):
            subset, found = json.loads(line)
            done[tuple(subset)] = dict(found)
    return done


def search(
    ds: xr.Dataset,
    target: str,
    predictors: Sequence[str],
    method: Any = None,
    *,
    always: Sequence[str] = (),
    selection: Any = "blocks",
    test: Any = "blocks",
    metric: str = "rmse_transformed",
    subsets: Sequence[Sequence[str]] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    preset: str | None = None,
    seed: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Fit every subset of up to 16 predictors to the same samples, and rank them, best first.

    Parameters
    ----------
    target
        The variable to model.
    predictors
        The candidates, written as for `fit`.
    method
        As for `fit`; by default "gp", which here runs with `quick=True`.
    always
        Predictors that every subset has.
    selection, test
        Splits, as for `fit(validation=)`. The first fold of `test` is set aside, then the first fold of
        `selection` from the rest. The ranking uses `selection` alone, so only `test` is independent of it.
    metric
        "rmse", "mae" or "mape" in real units, or "rmse_transformed" or "mae_transformed" on the fitted scale.
    subsets
        Try only these lists of predictors.
    checkpoint
        A file that keeps the progress; run the same call again to resume. By default one in the cache
        folder, which goes when the search ends.
    preset, seed, **options
        As for `fit`.

    Returns
    -------
    pandas.DataFrame
        Indexed by rank: `predictors`, a true or false column for each candidate, `count`, and each score
        as `selection_<score>` and `test_<score>`. `attrs` describes the two parts.

    Examples
    --------
    >>> samples = xo.simulated.dms_cruises(400)
    >>> ranking = samples.tracer.search("dms", ["par", "log(mld)", "sss"], "linear")
    >>> len(ranking), bool(ranking["par"].iloc[0])
    (7, True)
    """
    candidates = [predictors] if isinstance(predictors, str) else list(predictors)
    always = [always] if isinstance(always, str) else list(always)
    if not 0 < len(candidates) <= MOST_CANDIDATES and subsets is None:
        raise ValueError(
            f"A search takes 1 to {MOST_CANDIDATES} predictors; {len(candidates)} would be "
            f"{2 ** len(candidates) - 1:,} fits. Move the sure ones to always=, or list subsets=."
        )
    if metric not in _METRICS or selection is None:
        raise ValueError(f"A search needs a selection split, and a metric among {', '.join(_METRICS)}.")
    if unknown := {label for subset in subsets or () for label in subset} - set(candidates):
        raise ValueError(f"subsets names {min(unknown)!r}, which is not among the predictors.")
    problem = prepare(
        ds,
        target,
        candidates + always,
        "gp" if method is None and not preset else method,
        preset,
        seed,
        options | {"offsets": False},
    )
    samples, fitter = problem.samples, problem.method
    if fitter.name == "gp":
        fitter = replace(fitter, options={"quick": True, **fitter.options})
    rows, described = divide(samples, selection, test, seed)
    subset_of = _subsets(candidates, always, subsets, len(samples.predictors))
    wanted = list(subset_of.values())

    fingerprint = _fingerprint(samples, fitter, rows)
    path = Path(checkpoint) if checkpoint else cache_folder() / "searches" / f"{fingerprint[:24]}.jsonl"
    done = _resume(path, fingerprint)
    pending = [subset for subset in wanted if subset not in done]
    shifts = problem.screened.shifts_from(rows["train"])
    slow = len(pending) * len(samples) > 100_000 or fitter.name == "ann"
    results = map_tasks(
        partial(_score_subset, samples, fitter, rows, shifts), pending, "Searching", processes=slow
    )
    with path.open("a") as progress:
        for subset, found in zip(pending, results, strict=True):
            done[subset] = found
            print(json.dumps([subset, found]), file=progress, flush=True)
    if not checkpoint:
        path.unlink(missing_ok=True)

    table = pd.DataFrame(
        {"predictors": ", ".join(candidates[number] for number in chosen)}
        | {label: number in chosen for number, label in enumerate(candidates)}
        | {"count": len(chosen)}
        | done[subset]
        for chosen, subset in subset_of.items()
    ).sort_values(f"selection_{metric}", kind="stable")
    table.index = pd.RangeIndex(1, len(table) + 1, name="rank")
    table.attrs = described | {"metric": metric, "candidates": candidates, "always": always, "target": target}
    table.attrs |= {"units": samples.target.units, "simulated": is_simulated(ds)}
    tested = _Rows(samples.rows[rows.get("test", [])].tolist())
    table.attrs |= {"samples_offered": samples.offered, "test_rows": tested}
    return table
