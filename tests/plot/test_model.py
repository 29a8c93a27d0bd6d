from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import r2_score

import xocean_ml as xo


def test_held_out_predictions_and_scores(model, words):
    figure, held = model.plot.predicted_vs_observed(), model.held_out
    ax = figure.axes[0]
    np.testing.assert_allclose(ax.collections[0].get_offsets(), held[["observed", "predicted"]])
    assert ax.texts[0].get_text().startswith(f"R² = {r2_score(held.observed, held.predicted):.3g}")
    assert ax.get_xlim() == ax.get_ylim() and "held-out" in ax.get_title() and "Simulated" in words(figure)


def test_given_samples_are_not_called_held_out(model, ships):
    ax = model.plot.predicted_vs_observed(ships).axes[0]
    expected = ships.tracer.predict(model, name="fitted").fitted
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], expected, rtol=1e-5)
    assert "held-out" not in ax.get_title()


def test_samples_are_coloured_by_density(model, surface):
    dots = model.plot.predicted_vs_observed(density=True).axes[0].collections[0]
    held = model.held_out[["observed", "predicted"]].to_numpy(float)
    assert sorted(dots.get_offsets().tolist()) == sorted(held.tolist()) and dots.get_array()[-1] == 1
    many = model.plot.predicted_vs_observed(surface.isel(month=[0, 1, 2])).axes[0].collections[0]
    assert many.colorbar.ax.get_ylabel() == "Relative density of points"


def test_taylor(model, ships, words):
    held = model.held_out
    x, y = model.plot.taylor().axes[0].lines[-2].get_xydata()[0]
    assert np.hypot(x, y) == pytest.approx(held.predicted.std() / held.observed.std())
    assert np.hypot(x - 1, y) == pytest.approx((held.predicted - held.observed).std() / held.observed.std())
    figure = model.plot.taylor(ships, {"_$twin^$": model})
    assert len(figure.axes[0].lines[-1].get_xdata()) == 4
    assert {"forest", "_$twin^$: members", "Simulated"} <= set(words(figure))


def test_importance(model):
    ax = model.plot.importance().axes[0]
    shown = {
        label.get_text(): bar.get_width() for label, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)
    }
    in_words = {
        "sst": "Sea surface temperature",
        "mld": "Mixed-layer depth",
        "par": "Daily photosynthetically\navailable radiation",
    }
    assert shown == model.importance.rename(in_words).to_dict() and ax.yaxis_inverted()


def test_importance_says_that_the_error_is_of_the_logarithm():
    cruises = xo.simulated.dms_cruises(200)
    ax = cruises.tracer.fit("dms", ["log(mld)"], "linear", offsets=False).plot.importance().axes[0]
    assert ax.get_xscale() == "linear" and ax.get_xlabel().endswith("in the logarithm of dimethyl sulfide")
    assert ax.get_yticklabels()[0].get_text() == "Mixed-layer depth (log)"


def test_partial_dependence(model, ships):
    axes = model.plot.partial_dependence(ships).axes
    for ax, name in zip(axes, model.predictors, strict=True):
        curve = model.partial_dependence(ships, name)
        np.testing.assert_allclose(ax.lines[0].get_ydata(), curve)
        assert ax.get_ylim()[0] <= curve.min() and curve.max() <= ax.get_ylim()[1]


def test_coverage(model):
    ax = model.plot.coverage().axes[0]
    shares = np.array([[bar.get_height() for bar in bars] for bars in ax.containers])
    np.testing.assert_allclose(shares.sum(axis=0), 100)
    assert f"{100 * model.skill.coverage.iloc[0]:.1f} %" in ax.get_title()


def test_residuals(model):
    dots, held = model.plot.residual_map().axes[0].collections[0], model.held_out
    np.testing.assert_allclose(np.sort(dots.get_array()), np.sort(held.predicted - held.observed))
    assert dots.norm(0) == 0.5


@pytest.mark.parametrize(
    "method", ["predicted_vs_observed", "taylor", "importance", "coverage", "residual_map"]
)
def test_an_unvalidated_model_is_explained(model, method):
    with pytest.raises(ValueError, match="validation='blocks'"):
        getattr(replace(model, validation=None).plot, method)()
