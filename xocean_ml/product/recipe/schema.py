"""What a recipe may say. In a `Call`, further keys are keywords of the verb that it stands for."""

import datetime
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt

from xocean_ml.product.recipe.polygons import PolygonFile, polygon_files
from xocean_ml.product.recipe.spans import Years, checked_years, parse_years


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _split(value: Any) -> Any:
    return [word.strip() for word in value.split(",")] if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Paths = Annotated[list[Text], BeforeValidator(_listed)]
Names = Annotated[list[Text], BeforeValidator(_split)]
Months = list[Annotated[StrictInt, Field(ge=1, le=12)]]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Range = Annotated[list[Number], Field(min_length=2, max_length=2)]


def slug(name: str) -> str:
    """A name as a plain file name."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:80] or "product"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", protected_namespaces=())


class Call(BaseModel):
    model_config = ConfigDict(extra="allow")

    @property
    def keywords(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Simulate(Call):
    """`simulate_cruises` through the field of a published model."""

    truth: Text


class Observations(Section):
    path: Paths = []
    credit: str | None = None
    #: Keywords of `read_observations`.
    read: dict[str, Any] = {}
    simulate: Simulate | None = None
    quality_control: Annotated[list[Any], BeforeValidator(_listed)] = []
    bin: StrictBool = False
    #: Whether the samples, and the models that hold them, may be handed over.
    share: StrictBool = False


class Grid(Section):
    """One producer's files. `path` outranks `download` and `sample`."""

    path: Paths = []
    download: str | None = None
    months: Months | None = None
    sample: StrictBool = False
    credit: str | None = None
    variables: Names | None = None
    names: dict[str, str] = {}
    units: dict[str, str] = {}
    chunks: str | StrictInt | dict[str, StrictInt] = "planes"
    depths: list[Number] | None = None
    derive: Names = []
    regrid: Literal["auto", "bilinear", "conservative", "nearest"] = "auto"


class Constant(Section):
    #: A list holds a value for each year from `first_year` on.
    value: Number | Annotated[list[Number], Field(min_length=1)]
    units: str
    first_year: StrictInt | None = None
    credit: str | None = None


class Domain(Section):
    """The product's cells, onto which every grid is brought."""

    surface: StrictBool = False
    climatology: StrictBool = False
    months: Annotated[Months, Field(min_length=1)] | None = None
    lat: Range | None = None
    lon: Range | None = None
    resolution: Number | None = None
    #: Keywords of `fill_gaps`.
    fill_gaps: dict[str, Any] | None = None
    constants: dict[str, Constant] = {}
    #: A reference year, or a span such as "1982-2020".
    year: Annotated[Any, AfterValidator(checked_years)] = None

    @property
    def years(self) -> Years:
        return parse_years(self.year)

    @property
    def yearly(self) -> list[str]:
        """The constants that have a value for each year."""
        return [name for name, constant in self.constants.items() if constant.first_year is not None]


class Search(Section):
    best: Annotated[StrictInt, Field(ge=1)] = 10
    always: Names = []
    selection: str = "blocks"
    subsets: list[Names] | None = None


class Models(Section):
    """One model for each `published` name, or else for each `method`."""

    published: Names = []
    path: Paths = []
    method: Names = []
    preset: str | None = None
    predictors: Names | None = None
    transform: Literal["auto", "none", "log", "asinh"] | None = None
    scaling: Literal["zscore", "minmax"] | None = None
    validation: str = "blocks"
    options: dict[str, Any] = {}
    search: Search | None = None


class Derived(Call):
    verb: Literal[
        "flux",
        "barium_star",
        "barite_saturation",
        "barite_state",
        "saturation_horizon",
        "derive",
        "anomalies",
        "trend",
        "mean",
        "total",
    ]

    @property
    def spans_steps(self) -> bool:
        """Whether it sums up a `variable` over many steps or levels."""
        return self.verb in ("anomalies", "trend", "mean", "total")


class Table(Section):
    statistic: Literal["mean", "total", "trend", "residence_time"] = "mean"
    #: For a trend: whether it is that of the yearly means or totals.
    of: Literal["mean", "total"] | None = None
    variable: str | None = None
    by: Any = None
    over: Literal["depth", "time"] | None = None
    period: str | None = None
    #: For a residence time, in Gmol per year.
    supply: list[Annotated[Number, Field(gt=0)]] | None = None

    @property
    def reduction(self) -> str:
        """The verb behind it."""
        if self.statistic == "trend":
            return self.of or "mean"
        return "mean" if self.statistic == "mean" else "total"


class Figure(Call):
    plot: str = "map"
    variable: str | None = None
    #: For the report, in place of its own.
    caption: str | None = None


class OnDensity(Call):
    """A second file, with the product on density surfaces."""

    levels: Annotated[list[Number], Field(min_length=1)]


class Emissions(Section):
    """A second file, on the cells of the file at `path`, at a `resolution`, or else on the product's."""

    path: Paths = []
    resolution: Number | Range | None = None
    #: The atmospheric model that is to read it. Without one, it is a CF file like the product.
    model: Literal["hemco", "cam-chem"] | None = None
    variable: str | None = None
    gaps: Literal["refuse", "zero"] = "refuse"


@dataclass(frozen=True)
class TargetRecipe:
    """What a recipe says about the samples and models of one target."""

    target: str
    model: Models
    observations: Observations
    domain: Domain
    seed: int
    #: The recipe's other targets.
    others: list[str]


class Recipe(Section):
    name: Text = "product"
    description: str = ""
    needs: str = ""
    target: Annotated[list[Text], BeforeValidator(_listed), Field(min_length=1)]
    seed: Annotated[StrictInt, Field(ge=0, lt=2**32)] = 0
    format: Literal["netcdf", "zarr"] = "netcdf"
    observations: Observations = Observations()
    grids: dict[str, Grid] = {}
    domain: Domain = Domain()
    model: Models = Models()
    #: By target, the keys that it does not take from `model`.
    model_of: dict[str, Models] = {}
    derived: dict[str, Derived] = {}
    emissions: Emissions | None = None
    on_density: OnDensity | None = None
    tables: dict[str, Table] = {}
    figures: dict[str, Figure] = {}
    metadata: dict[str, str | int | float | list[str] | list[int] | datetime.date] = {}

    def of_target(self, target: str) -> TargetRecipe:
        own = self.model_of.get(target, Models())
        shared = self.model
        if own.published or (shared.published and target in self.model_of):
            shared = Models()  # A published model and a fitted one have no key in common.
        model = shared.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
        others = [name for name in self.target if name != target]
        return TargetRecipe(target, model, self.observations, self.domain, self.seed, others)

    @property
    def is_fitted(self) -> bool:
        """Whether any target's model is fitted to samples."""
        return not all(self.of_target(target).model.published for target in self.target)

    def with_paths(self) -> dict[str, Any]:
        """Whatever names files in its `path`, by the key that does."""
        sections: dict[str, Any] = {
            "observations": self.observations,
            "model": self.model,
            "emissions": self.emissions,
        }
        sections |= {f"grids.{name}": grid for name, grid in self.grids.items()}
        sections |= {f"model_of.{name}": model for name, model in self.model_of.items() if model.path}
        named = {f"{key}.path": section for key, section in sections.items() if section is not None}
        return named | self.polygons()

    def polygons(self) -> dict[str, PolygonFile]:
        """The files that tables and figures group by."""
        holders = {f"tables.{name}": vars(table) for name, table in self.tables.items()}
        holders |= {f"figures.{name}": figure.model_extra or {} for name, figure in self.figures.items()}
        grouped = {key: holder for key, holder in holders.items() if "by" in holder}
        return dict(
            pair for key, holder in grouped.items() for pair in polygon_files(holder, "by", f"{key}.by")
        )
