import numpy as np
import pandas as pd
import pytest

from xocean_ml import plot


def test_search_results(ships, tmp_path, words):
    table = ships.tracer.search("nitrate", ["sst", "mld", "par"], "linear", checkpoint=tmp_path / "progress")
    figure = plot.search_results(table.sort_values("count"), metric="mae")
    for ax, part in zip(figure.axes, ("selection", "test"), strict=True):
        count, errors = ax.collections[0].get_offsets().T
        assert set(zip(count.round(), errors, strict=True)) == set(
            zip(table["count"], table[f"{part}_mae"], strict=True)
        )
    assert table.predictors[1] == "mld"
    assert {"Simulated", "Ranked first: Mixed-layer depth"} <= set(words(figure))
    assert "binned: Median" in words(plot.search_results(pd.concat({"raw": table, "binned": table})))


def test_taylor_uses_the_fitted_scale_and_opens_for_negative_correlations():
    table = pd.DataFrame({"r": [0.1], "r_transformed": [-0.6], "std_ratio": [2.0]}, ["mine"])
    ax = plot.taylor(table).axes[0]
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), [[-1.2, 1.6]])
    assert ax.get_xlim()[0] < -2


def test_resolution_sensitivity(words):
    index = pd.MultiIndex.from_product([[2.0, 1.0], ["forest"]], names=["resolution", "method"])
    table = pd.DataFrame({"mean": [3, 4], "r2_blocks": [0.5, 0.6], "flux_total": [7, 8]}, index)
    table.attrs["simulated"] = True
    figure = plot.resolution_sensitivity(table)
    assert [list(ax.lines[0].get_ydata()) for ax in figure.axes] == [[0.6, 0.5], [4, 3], [8, 7]]
    assert {"Simulated", "forest, blocks split"} <= set(words(figure))


@pytest.mark.parametrize("function", [plot.search_results, plot.taylor, plot.resolution_sensitivity])
def test_another_table_is_refused(function):
    with pytest.raises(ValueError, match="Pass the result of"):
        function(pd.DataFrame({"a": [1]}))


def test_a_total_flux_has_the_tables_unit(words):
    table = pd.DataFrame({"resolution": [1, 2], "method": "forest", "mean": 1.0, "flux_total": 2.0})
    table.attrs["flux_total"] = {"units": "Pg yr-1", "element": "C"}
    assert "Total flux (Pg C yr⁻¹)" in words(plot.resolution_sensitivity(table))
