"""The stages that lead to one target's models."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from xocean_ml.grid.climatology import CLIMATOLOGY_PERIOD
from xocean_ml.product.build.folder import digest
from xocean_ml.product.build.stage import Stage, shared_metadata, write_table
from xocean_ml.product.build.targets.target import Target, Variant
from xocean_ml.product.recipe.schema import Recipe
from xocean_ml.product.report import diagnostics
from xocean_ml.quantities.provenance import is_simulated


def _samples_file(target: Target) -> str:
    return target.with_samples(f"samples{target.tag}.nc")


def _write_samples(recipe: Recipe, target: Target, folder: Path) -> None:
    prepared, simulated = target.prepared, is_simulated(target.prepared.samples)
    metadata = shared_metadata(recipe, "Samples used") | prepared.metadata
    metadata.pop(CLIMATOLOGY_PERIOD, None)
    prepared.samples.tracer.to_netcdf(folder / _samples_file(target), metadata, variables=prepared.used)
    whole = target.with_samples(target.ledger_file)
    write_table(prepared.removed, folder / whole, simulated)
    if whole != target.ledger_file:
        write_table(prepared.counted, folder / target.ledger_file, simulated)


def _write_search(target: Target, folder: Path) -> None:
    assert target.ranking is not None
    simulated = is_simulated(target.prepared.samples)
    write_table(target.ranking.reset_index(), folder / f"tables/search{target.tag}.csv", simulated)
    diagnostics.save_search(target.ranking, folder / f"figures/search{target.tag}.png")


def _table_files(target: Target, variant: Variant) -> dict[str, str]:
    files = {kind: f"tables/{kind}{variant.tag}.csv" for kind in ("outliers", "skill", "offsets")}
    return files | {"outliers": target.with_samples(files["outliers"])}


def _write_model(target: Target, variant: Variant, folder: Path) -> None:
    model = target.model(variant)
    model.save(folder / variant.file)
    tables = {
        "outliers": model.outliers,
        "skill": model.skill.reset_index(),
        "offsets": model.offsets.reset_index(),
    }
    for kind, file in _table_files(target, variant).items():
        if len(tables[kind]):
            write_table(tables[kind], folder / file, model.simulated)


def stages(recipe: Recipe, target: Target) -> Iterator[Stage]:
    """The samples, any search, and each model."""
    tag = target.tag
    if target.is_fitted:
        yield Stage(
            f"samples{tag}",
            sorted({_samples_file(target), target.with_samples(target.ledger_file), target.ledger_file}),
            lambda: digest(target.samples_key, shared_metadata(recipe, "")),
            partial(_write_samples, recipe, target),
        )
    if target.recipe.model.search:
        yield Stage(
            f"search{tag}",
            [f"tables/search{tag}.csv", f"figures/search{tag}.png"],
            partial(target.model_key, target.main.method, "best"),
            partial(_write_search, target),
        )
    for variant in target.variants:
        yield Stage(
            f"model{variant.tag}",
            [variant.file, *_table_files(target, variant).values()],
            partial(target.model_key, variant.method),
            partial(_write_model, target, variant),
        )
