import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.decomposition import PCA

from xocean_ml.analysis.planning import _best_first


def gappy_table(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(200, 3)).cumsum(axis=1).round(1), columns=list("abc"))
    return table.mask(rng.random(table.shape) < [0.1, 0, 0.3])


@pytest.mark.parametrize("seed", range(3))
def test_rank_correlations_with_ties_and_gaps_are_those_of_pandas(seed):
    table = gappy_table(seed).assign(constant=1.0, empty=np.nan)
    month = 1 + np.arange(len(table)) % 2
    ds = xr.Dataset({name: ("obs", column) for name, column in table.items()}, {"month": ("obs", month)})
    names = list(table)
    np.testing.assert_allclose(ds.tracer.correlations(names, names), table.corr("spearman"), atol=1e-12)
    by_month = table.groupby(month).corr("spearman")
    np.testing.assert_allclose(ds.tracer.correlations(names, names, "month"), by_month, atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_principal_components_are_those_of_scikit_learn(seed):
    table = gappy_table(seed) * [1, 1e3, 1e-3] + 1e3
    ds = xr.Dataset({name: ("obs", column) for name, column in table.items()})
    found, complete = ds.tracer.principal_components(list(table)), table.dropna()
    peer = PCA(2)
    scores = peer.fit_transform((complete - complete.mean()) / complete.std(ddof=0))
    np.testing.assert_allclose(found.explained, peer.explained_variance_ratio_)
    np.testing.assert_allclose(found.scores, scores, atol=1e-8)


def test_each_suggested_sample_removes_what_conditioning_on_it_does():
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(12, 12))
    covariance, noise, repeats = roots @ roots.T, rng.uniform(1, 2, 12), rng.integers(1, 4, 12)

    def share_removed(rows):
        known = covariance[np.ix_(rows, rows)] + np.diag(noise[rows])
        explained = covariance[:, rows] @ np.linalg.solve(known, covariance[rows])
        return repeats @ explained.diagonal() / (repeats @ covariance.diagonal())

    rows, removed = _best_first(covariance.copy(), noise, repeats, 4)
    np.testing.assert_allclose(np.cumsum(removed), [share_removed(rows[:count]) for count in range(1, 5)])
    assert rows[0] == max(range(12), key=lambda row: share_removed([row]))
