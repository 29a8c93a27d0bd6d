"""python -m tests.benchmarks [GROUP ...] prints the table of docs/performance.md. Run nothing beside it."""

import os
import sys

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("PYTHONWARNINGS", "ignore")  # For the worker processes of the peers.

from tests.benchmarks import (
    aligning,
    analysis,
    density,
    files,
    formats,
    groups,
    harness,
    learning,
    plots,
    trends,
    verbs,
)

known = {
    group.__name__: group
    for module in (verbs, analysis, plots, density, trends, groups, aligning, learning, files, formats)
    for group in module.GROUPS
}
if unknown := set(sys.argv[1:]) - known.keys():
    sys.exit(f"Unknown: {', '.join(unknown)}. The groups are: {', '.join(known)}.")
print(harness.HEADER)
for name in sys.argv[1:] or known:
    for case in known[name]():
        print(harness.run(case), flush=True)
