"""One lock around the NetCDF library, which crashes when two threads enter it."""

import threading

from xarray.backends.locks import HDF5_LOCK, NETCDFC_LOCK
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK


class _LibraryLock:
    """xarray's own lock made re-entrant, so that it can also cover opening and laying out a file."""

    def __init__(self) -> None:
        self._owner = threading.RLock()
        self._depth = 0

    def acquire(self, blocking: bool = True) -> bool:
        if not self._owner.acquire(blocking):
            return False
        # xarray's combined lock cannot be tried without the risk of keeping half of it.
        if self._depth == 0 and not blocking and (NETCDFC_LOCK.locked() or HDF5_LOCK.locked()):
            self._owner.release()
            return False
        self._depth += 1
        if self._depth == 1:
            NETCDF4_PYTHON_LOCK.acquire()
        return True

    def release(self) -> None:
        if self._depth == 1:
            NETCDF4_PYTHON_LOCK.release()
        self._depth -= 1
        self._owner.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __reduce__(self) -> str:
        return "NETCDF_LOCK"  # Each worker process uses its own.


NETCDF_LOCK = _LibraryLock()
