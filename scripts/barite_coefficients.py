"""Fit the barite coefficients of xocean_ml/chemistry/barite.py to a table computed with PHREEQC.

    python scripts/barite_coefficients.py TABLE.csv

The table has the columns temperature_degC, practical_salinity, sea_pressure_dbar and ba_nmol_per_kg_sw, and
omega_<name> for each set of coefficients. barite_checks.pqi shows how to compute such values with PHREEQC.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from xocean_ml.chemistry.barite import (
    GAS_CONSTANT,
    SALT_AT_35,
    SULFATE_AT_35,
    BariteCoefficients,
)


def terms(table: pd.DataFrame) -> np.ndarray:
    """What each coefficient multiplies in ln K*, as (row, coefficient)."""
    t, s, bar = table.temperature_degC, table.practical_salinity, table.sea_pressure_dbar / 10
    kelvin = t + 273.15
    volume = -bar / (GAS_CONSTANT * kelvin)
    compressibility = 0.5 * bar**2 / (GAS_CONSTANT * kelvin)
    of_a = [np.ones(len(table)), np.log(kelvin), 1 / kelvin, np.sqrt(s), s]
    of_v = [volume, volume * t, volume * t**2, volume * (s - 35)]
    return np.column_stack([*of_a, *of_v, compressibility, compressibility * t])


def log_product(table: pd.DataFrame, name: str) -> np.ndarray:
    """The ln K* that gives the table's Omega."""
    share = table.practical_salinity / 35
    water = 1 - SALT_AT_35 * share
    barium, sulfate = 1e-9 * table.ba_nmol_per_kg_sw / water, SULFATE_AT_35 * share / water
    return np.log(barium * sulfate / table[f"omega_{name}"]).to_numpy()


def fit(table: pd.DataFrame, name: str) -> tuple[BariteCoefficients, float]:
    """The least-squares coefficients, and their largest relative error in Omega."""
    design, wanted = terms(table), log_product(table, name)
    numbers, *_ = np.linalg.lstsq(design, wanted, rcond=None)
    error = np.abs(np.expm1(wanted - design @ numbers)).max()
    return BariteCoefficients.from_numbers([float(f"{number:.7g}") for number in numbers], name), error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    table = pd.read_csv(parser.parse_args().table)
    for column in table.filter(regex="^omega_"):
        coefficients, error = fit(table, column.removeprefix("omega_"))
        print(f"{coefficients}  # Largest error: {100 * error:.1f} %")


if __name__ == "__main__":
    main()
