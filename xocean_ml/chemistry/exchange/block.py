"""The flux of one block of cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xocean_ml.chemistry.exchange.air import Sides
from xocean_ml.chemistry.exchange.kernels import AirResistance, exchange
from xocean_ml.chemistry.gases import DMS, DMS_HEAT, DMS_OFFSET
from xocean_ml.chemistry.transfer import MEASURED, Formula

_DMS_RESISTANCE = AirResistance(659 * (62.13 / 18.015) ** -0.5, DMS_HEAT, DMS_OFFSET)
_UNSCALED = (1.0, 0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Exchange:
    """Takes the columns called `names` and then the water's. Gives the outputs of the kernel `exchange`."""

    names: tuple[str, ...]
    sides: Sides
    formula: Formula
    alternative: Formula | None
    scaled: bool
    shape: float | None
    stated_at: float | None

    def __call__(self, *arrays: np.ndarray) -> Sequence[np.ndarray]:
        columns = dict(zip((*self.names, "water"), arrays, strict=True))
        outputs = self._run(columns, self.shape)
        if "is_mean" not in columns:
            return outputs
        pairs = zip(outputs, self._run(columns, None), strict=True)
        return [np.where(columns["is_mean"] > 0, mean, measured) for mean, measured in pairs]

    def _velocity(self, columns: dict[str, np.ndarray], shape: float | None) -> np.ndarray:
        """By a formula that is not one cubic, or as measured."""
        gas, sst = self.sides.gas, columns["sst"]
        if self.formula.name == MEASURED.name:
            if not (self.scaled and self.stated_at):
                return columns["velocity"]
            return columns["velocity"] * np.sqrt(self.stated_at / gas.schmidt_number(sst))
        schmidt = gas.schmidt_number(sst) if self.scaled else np.full(sst.size, float(self.formula.schmidt))
        return self.formula.velocity(columns["wind"], schmidt, sst, shape)

    def _run(self, columns: dict[str, np.ndarray], shape: float | None) -> Sequence[np.ndarray]:
        gas, other = self.sides.gas, self.alternative
        sst = columns["sst"]
        has_air_side = gas.name == DMS.name and self.formula.name == "N00"
        polynomial = gas.schmidt_coefficients if self.scaled else _UNSCALED
        flux, slope, velocity, other_flux = exchange(
            self.formula.law(shape, self.scaled, has_air_side),
            other and other.law(shape, self.scaled, not has_air_side),
            _DMS_RESISTANCE if has_air_side or other else None,
            polynomial or _UNSCALED,
            float(gas.warmest),
            sst,
            columns.get("wind"),
            columns.get("squared"),
            None if polynomial else gas.schmidt_number(sst),
            None if self.formula.is_cubic else self._velocity(columns, shape),
            columns.get("ice"),
            columns["water"],
            *self.sides(columns),
        )
        return [flux, slope, velocity, other_flux] if other else [flux, slope, velocity]
