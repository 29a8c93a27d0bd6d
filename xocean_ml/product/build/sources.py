"""A build's inputs, each opened once, and the keys that say if they changed."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import xarray as xr

from xocean_ml.product.build import grids
from xocean_ml.product.build.folder import digest
from xocean_ml.product.build.targets import samples
from xocean_ml.product.recipe.polygons import with_parts
from xocean_ml.product.recipe.schema import Recipe


class Sources:
    """Everything costly is made on first use, so a stage that is kept costs nothing."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        #: Closes the files that the build has opened.
        self.opened = ExitStack()

    @cached_property
    def _grid_files(self) -> dict[str, list[Path]]:
        return {name: grids.files_of(grid) for name, grid in self.recipe.grids.items()}

    @cached_property
    def _grid_records(self) -> grids.Records:
        listed = self._grid_files.items()
        return [r for name, files in listed for r in grids.records_of(files, self.recipe.grids[name].credit)]

    @cached_property
    def grid(self) -> xr.Dataset:
        return grids.assemble(self.recipe, self._grid_files, self._grid_records, self.opened)

    @cached_property
    def observations(self) -> xr.Dataset:
        return samples.measured(self.recipe.observations)

    @cached_property
    def portable(self) -> Recipe:
        """The recipe with each file's name and checksum in place of its path, so that inputs may move."""
        recipe = self.recipe.model_copy(deep=True)
        for key, section in recipe.with_paths().items():
            files = [part for path in section.path for part in with_parts(path)]
            section.path = [] if key.startswith("grids.") else [digest(grids.records_of(files))]
        return recipe

    @cached_property
    def polygons(self) -> grids.Records:
        files = (file.path for file in self.recipe.polygons().values())
        return grids.records_of([part for (path,) in files for part in with_parts(path)])

    def settings(self, *keys: str) -> dict[str, Any]:
        return self.portable.model_dump(include=set(keys))

    @cached_property
    def grid_key(self) -> str:
        """It leaves out the product's years, and the values by year, which no model depends on."""
        domain = self.recipe.domain
        cells = domain.model_dump(exclude={"year": True, "constants": set(domain.yearly)})
        # A grid's own map of a target is dropped, which may take a predictor from the others.
        return digest(self._grid_records, self.settings("target", "grids"), cells)
