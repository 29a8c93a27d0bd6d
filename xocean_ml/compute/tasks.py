"""Independent fits, spread over a dask cluster when there is one and over this machine when not."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from xocean_ml.compute.threads import is_serial, iterate_threads, one_blas_thread, serial, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUIET_SECONDS = 1


def progress(items: Iterable[Item] | None, label: str, total: int | None = None) -> Any:
    """Show a bar on a terminal or in a notebook once a loop has run for a second.

    Without `items` it is a context, which the caller advances with `update()`.
    """
    from tqdm.auto import tqdm

    hidden = None  # tqdm then shows it only on a terminal.
    if is_serial() or "ipykernel" in sys.modules:
        hidden = is_serial()
    return tqdm(items, desc=label, total=total, delay=_QUIET_SECONDS, leave=False, disable=hidden)


def active_client() -> Any:
    """The dask.distributed client in use, if there is one and we are not already inside a task."""
    if "distributed" not in sys.modules or is_serial():
        return None
    from distributed import default_client  # Waits if another thread is still importing it.

    try:
        return default_client()
    except ValueError:
        return None


def _alone(function: Callable[[Item], Result], item: Item) -> Result:
    with serial(), one_blas_thread():
        return function(item)


def _end_with(parent: int) -> None:
    """In a worker process: end once the parent has, since a killed one cannot say so."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent or os.name == "posix":  # On Windows a launcher may stand between the two.
        threading.Thread(target=watch, daemon=True).start()


def map_tasks(
    function: Callable[[Item], Result], items: Iterable[Item], label: str, *, processes: bool = False
) -> Iterator[Result]:
    """Yield `function(item)` in order, with a progress bar. Each call has one core.

    `function` carries the shared data (use `functools.partial`) and reaches each cluster worker once.
    `processes` is for long work that holds the GIL.
    """
    items = list(items)
    results: Iterable[Result]
    if client := active_client():
        import dask

        # A task and not `scatter`, so that the scheduler can make it again when a worker dies.
        shared = client.compute(dask.delayed(function, traverse=False))
        futures = [client.submit(_alone, shared, item, pure=False) for item in items]
        results = (future.result() for future in futures)
    elif processes and thread_count() > 1:
        import joblib

        pool = joblib.Parallel(
            thread_count(), return_as="generator", initializer=_end_with, initargs=(os.getpid(),)
        )
        results = pool(joblib.delayed(_alone)(function, item) for item in items)
    else:
        results = iterate_threads(partial(_alone, function), items)
    yield from progress(results, label, len(items))
