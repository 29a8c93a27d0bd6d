"""Remakes the README's picture: python docs/images/map.py"""

from pathlib import Path

import matplotlib.pyplot as plt

import xocean_ml as xo

samples = xo.simulated.dms_cruises(2000)
model = samples.tracer.fit("dms", ["sst", "mld", "par", "nitrate"])
product = xo.sample_grid().tracer.predict(model)

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 2.9), layout="constrained")
scale = {"vmin": 0.5, "vmax": 5}
samples.tracer.plot.samples("dms", ax=left, title="From 40 cruises, in any month", **scale)
product.tracer.plot.map("dms", month=1, ax=right, title="to a map for each month: January", **scale)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
