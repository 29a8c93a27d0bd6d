"""A fitted model: everything needed to predict, to judge the prediction and to cite it."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.learn import storage, summary
from xocean_ml.learn.drift.term import Drift
from xocean_ml.learn.drift.years import YEAR
from xocean_ml.learn.features.gathering import read_samples
from xocean_ml.learn.features.origins import all_measured
from xocean_ml.learn.features.predictors import Encoder, Predictor
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.features.target import Target
from xocean_ml.learn.regressors import blend, formulas, gp, linear, networks  # noqa: F401  Stored parts.
from xocean_ml.learn.regressors.auto import fitting  # noqa: F401  Stored parts.
from xocean_ml.learn.regressors.base import Regressor, in_blocks
from xocean_ml.learn.regressors.trees import oblique  # noqa: F401  Stored parts.
from xocean_ml.learn.screening.findings import OFFSET_COLUMNS, OUTLIER_COLUMNS
from xocean_ml.learn.uncertainty.intervals import Calibration, ForMeasured
from xocean_ml.learn.uncertainty.limits import PUBLISHED_LIMITS, Limits
from xocean_ml.learn.validation.skill import HELD_OUT_COLUMNS, Validation, scores_on_both_scales
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import plain

if TYPE_CHECKING:
    from xocean_ml.plot.model import ModelPlots


@storage.stored
@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """What `fit`, `published`, `wrap` and `load_model` return. Apply it with `ds.tracer.predict(model)`.

    Examples
    --------
    >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)"], "linear")
    >>> model.predictors, model.importance.index[0]
    (['par', 'log(mld)'], 'par')
    """

    method: str
    target: Target
    encoder: Encoder
    regressor: Regressor
    #: The seed, settings, sample counts, input files and references.
    provenance: dict[str, Any] = field(default_factory=dict)
    calibration: Calibration | None = None
    validation: Validation | None = None
    #: "North Pacific" for a formula that holds only there.
    region: str | None = None
    #: `target`, `regressor` and `calibration` are for a grid's predictors, and this is for a ship's own.
    measured: ForMeasured | None = None
    outlier_table: storage.Frame | None = None
    offset_table: storage.Frame | None = None
    #: Where a published model is applicable. A fitted one's `calibration` says that.
    limits: Limits | None = None
    #: The long-term term. Without the predictor "year" it is zero, and only says what the model ignores.
    drift: Drift | None = None

    @property
    def knows_years(self) -> bool:
        """Whether it was fitted with the predictor "year"."""
        return self.drift is not None and self.drift.is_fitted

    def samples_in(self, ds: xr.Dataset, **variables: str) -> Samples:
        """The samples of `ds` that have the target and every predictor."""
        predictors: list[Predictor | str] = [*self.encoder.predictors, *[YEAR] * self.knows_years]
        return read_samples(plain(ds), self.target, predictors, variables=variables, fewest=1)

    def fitted(self, samples: Samples, members: bool = False) -> np.ndarray:
        """Predictions on the fitted scale; with `members` as (member, sample)."""
        steady = in_blocks(
            self.regressor.members if members else self.regressor.predict, self.encoder(samples.columns)
        )
        return steady + self.drift.shifts(samples) if self.drift else steady

    def for_measured(self) -> "Model":
        """The model as it holds where the predictors were measured."""
        if self.measured is None:
            return self
        target = replace(self.target, smearing=self.measured.smearing)
        regressor = self.measured.regressor or self.regressor
        return replace(
            self, target=target, regressor=regressor, calibration=self.measured.calibration, measured=None
        )

    def suited_to(self, ds: xr.Dataset, **variables: str) -> "Model":
        """The model for the kind of predictors that most samples in `ds` have."""
        inputs = Inputs(plain(ds), variables)
        is_measured = self.measured and all_measured(inputs, self.measured.quantities).mean() > 0.5
        return self.for_measured() if is_measured else self

    @property
    def outliers(self) -> pd.DataFrame:
        """The samples that were `set_aside`, and then those kept although far from their held-out prediction.

        `obs` is the position in the Dataset given to `fit`, and what its `keep=` and `drop=` take.
        """
        if self.outlier_table is None:
            return pd.DataFrame(columns=list(OUTLIER_COLUMNS)).astype({"obs": int, "set_aside": bool})
        return self.outlier_table.to_pandas()

    @property
    def offsets(self) -> pd.DataFrame:
        """By cruise: its `offset` from the others, the `error` of that (half of a 90 % interval), and the part
        `removed` before fitting. All are on the fitted scale: for a logarithm, 0.1 is about 10 % too high.
        """
        table = (
            self.offset_table.to_pandas() if self.offset_table else pd.DataFrame(columns=list(OFFSET_COLUMNS))
        )
        return table.set_index("cruise")

    @property
    def predictors(self) -> list[str]:
        """The predictors, as `fit` takes them."""
        return [predictor.label for predictor in self.encoder.stated] + [YEAR] * self.knows_years

    @property
    def simulated(self) -> bool:
        """Whether it was fitted to simulated data."""
        return any(record.get("simulated") for record in self.provenance.get("inputs", []))

    @property
    def skill(self) -> pd.DataFrame:
        """Held-out scores: the main split, the others, and a linear baseline. Empty without validation.

        `coverage` is the share of samples inside 90 % intervals that were calibrated without their fold.
        """
        rows = self.validation.skill if self.validation else ()
        return pd.DataFrame(list(rows)).set_index("name").rename_axis("split") if rows else pd.DataFrame()

    def _validated(self) -> Validation:
        if self.validation is None:
            raise ValueError("This model has no held-out results. Fit it with validation='blocks'.")
        return self.validation

    @property
    def held_out(self) -> pd.DataFrame:
        """Each held-out sample of the main split, with its prediction, 90 % interval, place and fold.

        `obs` is its position in the Dataset given to `fit`, and `weight` how much it counts in the skill.
        """
        found = self._validated()
        numbers = pd.DataFrame(found.held_out.T, columns=list(HELD_OUT_COLUMNS))
        return numbers if found.identities is None else numbers.join(found.identities.to_pandas())

    @property
    def importance(self) -> pd.Series:
        """The rise in held-out RMSE, on the fitted scale, when each predictor is shuffled."""
        rises = pd.Series(self._validated().importance, pd.Index(self.predictors, name="predictor"))
        return rises.rename("rmse_increase").sort_values(ascending=False)

    def score(self, ds: xr.Dataset, *, members: bool = False, **variables: str) -> pd.DataFrame:
        """Scores against the samples in `ds`: one row, and with `members` one more for each member.

        They are independent only if the model was neither fitted to nor chosen on those samples.

        Parameters
        ----------
        ds
            Samples with the target and every predictor.
        members
            Whether to score each member of an ensemble too.
        **variables
            The variables to use where their meaning does not find them, such as `sst="thetao"`.

        Returns
        -------
        pandas.DataFrame
            The columns of `xo.scores` in the target's unit, and again as `<score>_transformed` on the fitted scale.

        Examples
        --------
        >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)"], "linear")
        >>> int(model.score(xo.simulated.dms_cruises(200, seed=1)).loc["model", "n"])
        200
        """
        samples, model = self.samples_in(ds, **variables), self.suited_to(ds, **variables)
        fitted = {"model": model.fitted(samples)}
        if members:
            fitted |= {f"member {n}": row for n, row in enumerate(model.fitted(samples, members=True))}
        table = {
            name: scores_on_both_scales(model.target, samples.values, row) for name, row in fitted.items()
        }
        return pd.DataFrame.from_dict(table, orient="index")

    def partial_dependence(self, ds: xr.Dataset, predictor: str, points: int = 25) -> xr.DataArray:
        """The mean prediction over (at most 1000 of) the cells of `ds`, as one predictor spans its range.

        Parameters
        ----------
        ds
            The samples or the grid whose other predictors stay as they are.
        predictor
            One with a single value, such as "sst" or "year".
        points
            How many values of it to try, from its 1st to its 99th percentile.

        Returns
        -------
        xarray.DataArray
            In the target's unit, along the predictor in the model's unit for it.

        Examples
        --------
        >>> model = xo.simulated.dms_cruises(400).tracer.fit("dms", ["par", "log(mld)"], "linear")
        >>> curve = model.partial_dependence(xo.sample_grid(), "par")
        >>> bool(curve[-1] > curve[0])
        True
        """
        from xocean_ml.learn.features.dependence import partial_dependence

        return partial_dependence(self, plain(ds), predictor, points)

    @property
    def plot(self) -> "ModelPlots":
        """Figures of the model's skill and workings."""
        from xocean_ml.plot.model import ModelPlots

        return ModelPlots(self)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write one NetCDF file, without pickle. It holds the training samples: share it as you would them.

        Parameters
        ----------
        path
            The file to write. It appears only once it is whole.
        overwrite
            Whether to replace an existing file.

        Returns
        -------
        pathlib.Path
            The file, for `load_model`.

        Examples
        --------
        >>> xo.published("sd02").save("sd02.nc").name
        'sd02.nc'
        """
        return storage.write(self, path, summary.title(self), overwrite)

    def __repr__(self) -> str:
        return summary.as_text(self)

    def _repr_html_(self) -> str:
        return summary.as_html(self)


def _with_limits(model: Model) -> Model:
    """A published model that was saved without its limits, as `published` gives it."""
    if model.limits or model.method not in PUBLISHED_LIMITS or "samples" in model.provenance:
        return model
    encoder = replace(model.encoder, held=model.method == "wang2020")
    return replace(model, encoder=encoder, limits=PUBLISHED_LIMITS[model.method])


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. A damaged file is an error, and no file can run code.

    Parameters
    ----------
    path
        A model file of this release or any earlier one.

    Returns
    -------
    Model
        Ready to predict, with its skill and its findings.

    Examples
    --------
    >>> path = xo.published("sd02").save("sd02.nc")
    >>> xo.load_model(path).predictors
    ['chl', 'mld']
    """
    model = storage.read(path)
    try:
        for each in (model, model.for_measured()):
            each.regressor.check(len(model.encoder.feature_names))
        if model.drift:
            model.drift.check()
        model = _with_limits(model)
    except (ValueError, AttributeError, IndexError, KeyError) as error:
        raise ValueError(f"{path} does not hold a consistent model. Save the model anew.") from error
    return model
