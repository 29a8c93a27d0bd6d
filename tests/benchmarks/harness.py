"""Timing one of our calls beside its peer."""

import gc
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import psutil


@dataclass
class Case:
    """`peer_scale` multiplies the peer's time where it runs a stated part of the work."""

    label: str
    ours: Callable
    peer_name: str = ""
    peer: Callable | None = None
    peer_scale: float = 1.0
    #: Given our result and the peer's, a remark on how well they agree.
    compare: Callable | None = None
    #: Whether the peer returns the seconds that the work it skipped would take.
    peer_adds: bool = False


def _once(function):
    gc.collect()
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def _with_peak(function):
    """Seconds, the result, and the rise in this process's resident memory in MB."""
    process, done = psutil.Process(), threading.Event()
    gc.collect()
    seen = [process.memory_info().rss]

    def watch():
        while not done.wait(0.005):
            seen.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        seconds, result = _once(function)
        seen.append(process.memory_info().rss)
    finally:
        done.set()
        watcher.join()
    return seconds, result, (max(seen) - seen[0]) / 1e6


def _measure(function):
    """The first call, the best of the calls that fit in about two seconds more, the result and the memory."""
    first, result, peak = _with_peak(function)
    if first > 15:
        return first, first, result, peak
    warm = [_once(function)[0]]
    while sum(warm) < 2 and len(warm) < 7:
        warm.append(_once(function)[0])
    return first, min(first, *warm), result, peak


def duration(seconds):
    return (
        f"{seconds * 1000:.3g} ms"
        if seconds < 0.9995
        else f"{seconds:.3g} s"
        if seconds < 999
        else f"{seconds:.0f} s"
    )


HEADER = (
    "| Work | First call | Warm | Memory (MB) | Peer | Its time | Its memory (MB) | Ratio | Remark |\n"
    + "|---" * 9
    + "|"
)


def run(case):
    """One row of the table."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        first, warm, ours, peak = _measure(case.ours)
        cells = [case.label, duration(first), duration(warm), f"{peak:.0f}", case.peer_name, "", "", "", ""]
        if case.peer:
            _, theirs_seconds, theirs, their_peak = _measure(case.peer)
            theirs_seconds = theirs_seconds * case.peer_scale + (theirs if case.peer_adds else 0)
            ratio = theirs_seconds / warm
            cells[5:8] = (
                duration(theirs_seconds),
                f"{their_peak:.0f}",
                f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2g}x",
            )
        if case.compare:
            cells[8] = case.compare(ours, theirs if case.peer else None)
    return "| " + " | ".join(cells) + " |"
