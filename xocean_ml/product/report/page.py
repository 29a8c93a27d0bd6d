"""The report: one HTML page that needs no other file."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from xocean_ml.product.build.targets.target import Target, Variant
from xocean_ml.product.recipe.schema import Figure
from xocean_ml.product.report import captions, cells, diagnostics, methods, summary
from xocean_ml.product.report.contents import Contents, Entry
from xocean_ml.quantities.provenance import inputs_of, is_simulated
from xocean_ml.version import __version__

_RANKING = ("rank", "predictors", "selection_rmse_transformed", "test_rmse_transformed")


@dataclass(frozen=True)
class _Parts:
    """What the template lays out."""

    contents: Contents
    #: Those that are handed over.
    files: list[str]

    def images(self, captioned: dict[str, str]) -> list[dict[str, str]]:
        """Those of the figures that were drawn."""
        folder = self.contents.folder
        return [
            {
                "caption": caption,
                "data": base64.b64encode((folder / file).read_bytes()).decode(),
                "kind": "wide" if Path(file).stem.partition("-")[0].endswith("_map") else "",
            }
            for file, caption in captioned.items()
            if file in self.files
        ]

    def _diagnostics(self, plots: Sequence[str], tag: str, name: str) -> list[dict[str, str]]:
        called = self.contents.words[name]
        return self.images({f"figures/{p}{tag}.png": captions.OF_A_MODEL[p].format(called) for p in plots})

    def skill(self, variant: Variant) -> dict[str, Any]:
        model = self.contents.models[variant.name]
        return {
            "table": cells.skill(self.contents.words[variant.name], model),
            "covered": "coverage" in model.skill,
            "images": self._diagnostics(diagnostics.SKILL, variant.tag, variant.name),
        }

    def findings(self, variant: Variant) -> dict[str, Any]:
        model, called = self.contents.models[variant.name], self.contents.words[variant.name]
        tables = []
        if len(model.outliers):
            tables.append(cells.outliers(called, model, self.contents.recipe.observations.share))
        if len(model.offsets):
            tables.append(cells.offsets(called, model))
        return {
            "tables": tables,
            "images": self._diagnostics(diagnostics.FINDINGS, variant.tag, variant.name),
        }

    def search(self, target: Target) -> dict[str, Any]:
        best = self.contents.read(f"tables/search{target.tag}.csv").filter(_RANKING)
        title = f"The best of {len(best)} subsets for {self.contents.words[target.main.name]}"
        images = self._diagnostics(["search"], target.tag, target.main.name)
        return {"tables": [cells.table(title, best.head(10))], "images": images}

    def samples(self, target: Target) -> dict[str, Any]:
        title = f"What became of the samples of {self.contents.words[target.main.name]}"
        images = self._diagnostics(["samples"], target.tag, target.main.name)
        return {"tables": [cells.ledger(title, self.contents.ledger(target))], "images": images}


def render(
    contents: Contents, drawn: Sequence[Entry[Figure]], files: list[str], dated_predictors: bool
) -> str:
    """Every value is escaped."""
    import jinja2

    product, parts = contents.product, _Parts(contents, files)
    fitted = [target for target in contents.targets if target.is_fitted]
    variants = [variant for target in fitted for variant in target.variants]
    inputs = pd.DataFrame(inputs_of(product)).reindex(columns=["name", "simulated", "credit", "sha256"])
    inputs["simulated"] = inputs["simulated"].map({True: "simulated"})
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        attrs=product.attrs,
        period=_period(contents),
        simulated=is_simulated(product),
        summary=summary.lines(contents, for_report=True),
        maps=parts.images({entry.file: captions.of_figure(entry, contents) for entry in drawn}),
        skills=[parts.skill(variant) for variant in variants if contents.models[variant.name].validation],
        searches=[parts.search(target) for target in fitted if target.recipe.model.search],
        results=[cells.result(entry, contents) for entry in contents.tables],
        samples=[parts.samples(target) for target in fitted],
        findings=[found for found in map(parts.findings, variants) if found["tables"]],
        methods=methods.paragraph(contents, dated_predictors),
        inputs=cells.table("Input files", inputs, {"sha256": "SHA-256"}),
        files=sorted(files),
        version=__version__,
    )


def _period(contents: Contents) -> str:
    product, year = contents.product, contents.recipe.domain.year
    if "time" in product.dims:
        years = product["time"].dt.year.values
        return f"{years.size} steps from {years.min()} to {years.max()}"
    if year is not None:
        return f"Reference year {year}"
    return f"Climatology of {period}" if (period := product.attrs.get("climatology_period")) else ""
