"""Tables of samples, in the formats that oceanographers have, as one kind of Dataset."""

from xocean_ml.io.observations.read import read_observations

__all__ = ["read_observations"]
