"""The `xocean-ml` command."""

import gc

from xocean_ml.cli.commands import app

__all__ = ["app", "run"]


def run() -> None:
    """Run the command as a process of its own, whose libraries need never be searched for garbage."""
    gc.freeze()
    try:
        app(prog_name="xocean-ml")
    finally:
        gc.freeze()
