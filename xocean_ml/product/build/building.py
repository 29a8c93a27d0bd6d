"""`build`: from a recipe to the folder that goes to a data centre."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xocean_ml.product.build.cache import Cache
from xocean_ml.product.build.folder import MANIFEST, PRIVATE, Folder
from xocean_ml.product.build.rehearsal import rehearse
from xocean_ml.product.build.stage import Stage
from xocean_ml.product.build.stages import Plan
from xocean_ml.product.recipe.checks import check
from xocean_ml.product.recipe.loading import PathLike, load, private_beside
from xocean_ml.product.recipe.mistakes import RecipeError
from xocean_ml.product.recipe.schema import slug
from xocean_ml.product.report import summary


@dataclass(frozen=True, repr=False)
class Build:
    """What `build` left. Printing it gives the summary."""

    folder: Path
    product: Path
    report: Path
    #: The stages that ran, and those whose earlier files were still good.
    ran: tuple[str, ...]
    kept: tuple[str, ...]
    summary: tuple[str, ...]
    #: The file of each model.
    models: tuple[Path, ...]
    #: The folder with what is not handed over, if there is any such thing.
    private: Path | None

    def __repr__(self) -> str:
        kept = [f"Private: {self.private} (yours to keep, and not to hand over)"] if self.private else []
        return "\n".join([*self.summary, f"Product: {self.product}", f"Report:  {self.report}", *kept])


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError(
            "A scheduler needs dask.distributed. In the project's folder, run: pip install '.[cluster]'"
        ) from error
    try:
        client = Client(address)
    except OSError as error:
        raise ConnectionError(
            f"No dask scheduler answers at {address}. Start one, or check the address."
        ) from error
    with client:
        yield


def _check_names(cache: Cache, stages: list[Stage]) -> None:
    names = [MANIFEST, *(name for stage in stages for name in stage.files)]
    for name, count in Counter(map(str.lower, names)).items():
        if count > 1:
            key = name.partition("/")[0] if "/" in name else "name"
            raise RecipeError(f"{key}: two outputs would both be written to {name}. Choose another name.")
    cache.folder.refuse_foreign(names)
    outputs = {cache.folder.locate(name).resolve() for name in [*names, *cache.folder.written]}
    for key, section in cache.recipe.with_paths().items():
        if clash := outputs & {Path(path).resolve() for path in section.path}:
            raise RecipeError(
                f"{key}: this build would replace {min(clash)}. Choose another folder with --out."
            )


def _folder(out: Path, private: PathLike | None) -> Folder:
    kept = private_beside(out) if private is None else Path(private).expanduser()
    if kept.resolve().is_relative_to(out.resolve()):
        raise ValueError(f"{kept} lies inside {out}, which is handed over. Choose another with --private.")
    return Folder(out, kept)


def _listed(paths: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def build(
    recipe: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    private: PathLike | None = None,
    observations: PathLike | Sequence[PathLike] | None = None,
    grid: PathLike | Sequence[PathLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], Any] | None = None,
) -> Build:
    """Build a product with its tables, figures, report and manifest, in a folder to hand over.

    Building into the same folder again redoes only the stages whose inputs changed, or whose files are
    damaged or gone. The manifest, `SHA256SUMS`, is there only while the folder is complete.

    Parameters
    ----------
    recipe
        The name of a shipped recipe such as "demo", a TOML file, or a dictionary with the same keys.
    out
        The folder to write; by default `out/<name>`.
    private
        The folder for what is not handed over: the recipe with your paths, and the samples and the models
        that hold them unless `observations.share` is true. By default `<out>-private`.
    observations
        Files or patterns of samples, in place of the recipe's.
    grid
        Files or patterns that replace all the recipe's grids. Each item is one producer's grid.
    settings
        Other keys to replace, such as `{"model.method": "gp"}`. None removes a key.
    scheduler
        The address of a dask.distributed scheduler. A client that is already active is used without it.
    progress
        Called with a line of text at each stage; `print` will do.

    Returns
    -------
    Build
        The paths `folder`, `product`, `report`, `models` and `private`; the stages that `ran` and those that
        were `kept`; and the lines of the `summary`, which printing it shows.

    Raises
    ------
    ValueError
        For a mistake in the recipe or its inputs. The message starts with the key.
    FileNotFoundError
        If the recipe or one of its inputs is not there.
    FileExistsError
        If the folder holds a file of an output's name that no build wrote.
    OSError
        If the disk is full, a download fails or another build is writing the folder.

    Examples
    --------
    A published formula for DMS on the bundled grid, for one month of the North Atlantic:

    >>> recipe = {
    ...     "name": "june",
    ...     "target": "dms",
    ...     "model": {"published": "vs07"},
    ...     "grids": {"bundled": {"sample": True}},
    ...     "domain": {
    ...         "lat": [30, 60],
    ...         "lon": [-60, -10],
    ...         "months": [6],
    ...         "constants": {"kd490": {"value": 0.06, "units": "m-1"}},
    ...     },
    ...     "metadata": {"climatology_period": "2002-2011"},
    ... }
    >>> built = xo.build(recipe, "out")
    >>> built.product.name, built.report.name
    ('june.nc', 'report.html')
    >>> xo.build(recipe, "out").ran  # Nothing has changed.
    ()
    """
    replaced: dict[str, Any] = {"observations.path": _listed(observations)} if observations else {}
    if grid:
        replaced["grids"] = {f"grid{number}": {"path": path} for number, path in enumerate(_listed(grid), 1)}
    parsed = load(recipe, replaced | dict(settings or {}))
    check(parsed)
    folder = _folder(Path("out", slug(parsed.name)) if out is None else Path(out).expanduser(), private)
    cache, say = Cache(parsed, folder), progress or (lambda line: None)
    stages = Plan(cache).stages
    _check_names(cache, stages)
    ran: list[str] = []
    with _cluster(scheduler), folder.locked(), cache.opened:
        for number, stage in enumerate(stages, 1):
            label, key = f"[{number}/{len(stages)}] {stage.name}", stage.key()
            if folder.is_current(stage.name, key):
                say(f"{label}: up to date")
                continue
            if not ran:
                say("Checking the recipe against its inputs")
                rehearse(cache)
            say(label)
            folder.run(stage.name, key, stage.files, stage.write, **stage.notes())
            ran.append(stage.name)
        names = [stage.name for stage in stages]
        folder.finish(names)
        lines = summary.lines(cache.contents)
    kept = tuple(name for name in names if name not in ran)
    home = folder.path
    return Build(
        home,
        home / cache.product_file,
        home / "report.html",
        tuple(ran),
        kept,
        tuple(lines),
        tuple(folder.locate(variant.file) for variant in cache.variants.values()),
        folder.private if any(name.startswith(PRIVATE) for name in folder.written) else None,
    )
