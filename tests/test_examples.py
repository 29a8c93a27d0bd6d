"""Every public call describes its parameters and its result, and its example runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import xocean_ml as xo
from xocean_ml import verbs
from xocean_ml.plot.dataset import DatasetPlots
from xocean_ml.plot.model import ModelPlots

#: Methods that only the package's own modules call.
FOR_THE_PACKAGE = {f"Model.{name}" for name in ("fitted", "for_measured", "samples_in", "suited_to")}


def public_calls():
    modules = {"": xo, "tracer.": verbs} | {
        f"{name}.": getattr(xo, name) for name in ("experiments", "plot", "simulated", "splits")
    }
    calls = {
        prefix + name: getattr(module, name) for prefix, module in modules.items() for name in module.__all__
    }
    for prefix, owner in {
        "Model.": xo.Model,
        "tracer.plot.": DatasetPlots,
        "Model.plot.": ModelPlots,
    }.items():
        methods = inspect.getmembers(owner, inspect.isfunction)
        calls |= {prefix + name: method for name, method in methods if not name.startswith("_")}
    return {name: call for name, call in calls.items() if callable(call) and name not in FOR_THE_PACKAGE}


CALLS = public_calls()


def section(call, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", inspect.getdoc(call) or "", re.M | re.S)
    return found[1] if found else ""


@pytest.mark.parametrize("name", CALLS)
def test_it_is_described(name):
    call = CALLS[name]
    heads = re.findall(r"^(\S[^:\n]*)(?::.*)?\n +\S", section(call, "Parameters"), re.M)
    described = {word for head in heads for word in re.findall(r"\w+", head)}
    parameters = list(inspect.signature(call).parameters)
    if name.startswith(("tracer.", "Model.")):
        parameters = parameters[1:]
    if call is not xo.Model:  # Users get one, and never make one.
        assert set(parameters) <= described
    assert inspect.isclass(call) or section(call, "Returns")


@pytest.mark.parametrize("name", CALLS)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"xo": xo, "np": np, "pd": pd, "xr": xr}
    example = doctest.DocTestParser().get_doctest(section(CALLS[name], "Examples"), names, name, None, 0)
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    failed, attempted = runner.run(example, out=report.append)
    plt.close("all")
    assert attempted and not failed, "".join(report)
