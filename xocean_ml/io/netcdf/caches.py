"""Keeping a long product out of memory."""

from collections.abc import Iterator
from contextlib import contextmanager

_CACHE_BYTES = 2**22


@contextmanager
def small_chunk_caches() -> Iterator[None]:
    """For the NetCDF files that are opened or made meanwhile.

    The library holds on to 64 MB of each variable, and a product has dozens. Its chunks are read and written
    whole, so that gains nothing.
    """
    import netCDF4

    usual = netCDF4.get_chunk_cache()
    netCDF4.set_chunk_cache(_CACHE_BYTES)
    try:
        yield
    finally:
        netCDF4.set_chunk_cache(*usual)
