"""Writing a NetCDF file from this process alone, chunk by chunk, in one pass over the dask graph."""

import errno
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.tasks import active_client
from xocean_ml.io.locking import NETCDF_LOCK
from xocean_ml.io.netcdf.caches import small_chunk_caches


class _Writer:
    """Takes xarray's arrays: those in memory are written at once, and the lazy ones are kept for later."""

    def __init__(self) -> None:
        self.sources: list[Any] = []
        self.targets: list[_Target] = []
        self.is_open = True

    def add(self, source: Any, target: Any, region: Any = None) -> None:
        if hasattr(source, "dask"):
            self.sources.append(source)
            self.targets.append(_Target(target, self))
        else:
            target[...] = source


class _Target:
    """A variable in the file. After a failure, tasks that are still running must not open the file again."""

    def __init__(self, variable: Any, writer: _Writer) -> None:
        self.variable, self.writer, self.token = variable, writer, uuid.uuid4().hex

    def __setitem__(self, where: Any, values: Any) -> None:
        with _in_library():
            if self.writer.is_open:
                self.variable[where] = values

    def __dask_tokenize__(self) -> str:
        return self.token


def _gather(client: Any, sources: list[Any], targets: list[_Target]) -> None:
    """Workers compute and only this process writes, so they need no shared disk and may die on the way."""
    from distributed import as_completed

    places: dict[Any, list[Any]] = {}
    graph = xr.Dataset({n: ([f"{n} {axis}" for axis in range(s.ndim)], s) for n, s in enumerate(sources)})
    graph = client.persist(graph)
    for number, target in enumerate(targets):
        array = graph[number].data
        edges = [np.cumsum([0, *sizes]) for sizes in array.chunks]
        for block in np.ndindex(array.numblocks):
            where = tuple(slice(*along[n : n + 2]) for along, n in zip(edges, block, strict=True))
            places.setdefault((array.name, *block), []).append((target, where))
    finished = as_completed(client.futures_of(graph), loop=client.loop)
    del graph, array  # The cluster drops each chunk once its future is gone.
    for future in finished:
        values = future.result()
        for target, where in places[future.key]:
            target[where] = values


def _stream(sources: list[Any], targets: list[Any]) -> None:
    import dask.array as da
    import dask.multiprocessing
    from dask.base import get_scheduler

    scheduler = get_scheduler()
    if (client := active_client()) and getattr(scheduler, "__self__", None) is client:
        _gather(client, sources, targets)
    else:
        local = scheduler not in (None, dask.multiprocessing.get) and not hasattr(scheduler, "__self__")
        da.store(sources, targets, lock=False, scheduler=scheduler if local else "threads")


@contextmanager
def _in_library() -> Iterator[None]:
    """Inside the NetCDF library, which reports a full disk as a RuntimeError."""
    try:
        with NETCDF_LOCK:
            yield
    except RuntimeError as error:
        raise OSError(errno.EIO, str(error)) from error


@small_chunk_caches()
def write_netcdf(ds: xr.Dataset, path: Path, unlimited: list[str], format: str = "NETCDF4") -> None:
    """Write the Dataset, with the encoding that its variables carry."""
    writer = _Writer()
    with _in_library():
        store = xr.backends.NetCDF4DataStore.open(str(path), mode="w", format=format, lock=NETCDF_LOCK)
    try:
        with _in_library():
            for dim in unlimited:
                if dim not in ds.dims:
                    store.set_dimension(dim, None, is_unlimited=True)
            ds.dump_to_store(
                store, writer=writer, unlimited_dims=[dim for dim in unlimited if dim in ds.dims]
            )
        if writer.sources:
            _stream(writer.sources, writer.targets)
    finally:
        with _in_library():
            writer.is_open = False
            store.close()
