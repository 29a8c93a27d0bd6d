"""A file checked against CF-1.11 and ACDD 1.3, in plain words and offline."""

import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xocean_ml.io.locking import NETCDF_LOCK

_CF, _ACDD = "cf:1.11", "acdd:1.3"
_MEANINGS = {
    "id": "an identifier without spaces",
    "naming_authority": "who issued the identifier",
    "creator_name": "who made the product",
    "creator_type": "whether the creator is a person, group, institution or position",
    "publisher_name": "the archive that publishes it",
    "publisher_type": "whether the publisher is a person, group, institution or position",
    "license": "the terms of use",
    "acknowledgment": "the funding and support",
    "date_issued": "the date of publication",
    "metadata_link": "the address of a fuller description",
    "platform": "the ships or satellites behind the data",
    "instrument": "the instruments behind the data",
    "climatology_period": "the years that the product covers",
}


@dataclass(frozen=True)
class CheckResult:
    """What the checks found, as sentences."""

    #: Breaches of CF-1.11, recommendations included.
    cf_problems: tuple[str, ...]
    #: What an archive will still ask for under ACDD 1.3, each with the metadata key that supplies it.
    archive_requests: tuple[str, ...]
    #: Messages that a correct file cannot avoid.
    unavoidable: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether the file meets CF-1.11 strictly."""
        return not self.cf_problems

    @property
    def archive_ready(self) -> bool:
        """Whether it also has everything that ACDD asks for and a file can have."""
        return self.passed and not self.archive_requests

    def __str__(self) -> str:
        lines = ["CF-1.11: passed." if self.passed else "CF-1.11: failed."]
        lines += [f"  {problem}" for problem in self.cf_problems]
        lines += [
            f"ACDD 1.3: {'an archive will still ask for more' if self.archive_requests else 'complete'}."
        ]
        lines += [f"  {request}" for request in self.archive_requests]
        if self.unavoidable:
            lines += ["Known messages that need no action:", *(f"  {known}" for known in self.unavoidable)]
        return "\n".join(lines)


def _suite() -> Any:
    try:
        from compliance_checker.acdd import ACDD1_3Check
        from compliance_checker.cf.cf import CF1_11Check
        from compliance_checker.suite import CheckSuite
    except ImportError as error:
        raise ImportError(
            "Checking needs compliance-checker. In the project's folder, run: pip install '.[check]'"
        ) from error

    class OfflineCheck(CF1_11Check):
        def _find_cf_standard_name_table(self, ds: Any) -> bool:
            return False  # Use the packaged table, and do not download the version that the file names.

    suite = CheckSuite()
    suite.checkers = {_CF: OfflineCheck, _ACDD: ACDD1_3Check}
    return suite


def _failures(results: list[Any]) -> Iterator[tuple[str, str]]:
    for result in results:
        yield from _failures(result.children or [])
        if result.value[0] != result.value[1] and not result.children:
            yield from ((str(result.name), str(message)) for message in result.msgs or ["not met"])


def _request(section: str, message: str, is_dated: bool) -> str:
    if variable := re.match(r'variable "(.*)" missing', section):
        return f"The variable {variable[1]!r} has no {message}. Set its {message!r} attribute before writing."
    if not (absent := re.match(r"(?:Attr )?(\w+)\S* (?:is )?not present", message)):
        return f"{message.rstrip('.')}."
    key = "climatology_period" if absent[1].startswith("time_coverage") and not is_dated else absent[1]
    return f"Give {_MEANINGS.get(key, 'the ' + key.replace('_', ' '))}: metadata[{key!r}]."


def check_file(path: str | os.PathLike[str]) -> CheckResult:
    """Check a NetCDF file with compliance-checker, which the `check` extra installs.

    Parameters
    ----------
    path
        A NetCDF file.

    Raises
    ------
    FileNotFoundError
        If there is no such file.
    ValueError
        If it is not NetCDF. A Zarr store is checked by writing the same Dataset with `to_netcdf`.
    ImportError
        If compliance-checker is not installed.
    """
    import netCDF4

    path = Path(path).expanduser().absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. Check the path.")
    suite = _suite()
    with NETCDF_LOCK, warnings.catch_warnings(action="ignore"):
        try:
            file = netCDF4.Dataset(path)
        except OSError as error:
            raise ValueError(f"{path} is not a whole NetCDF file. Write one with to_netcdf.") from error
        with file:
            # The check of taxon names asks a web service.
            results = suite.run_all(file, [_CF, _ACDD], skip_checks=["check_taxa"])
            is_points = getattr(file, "featureType", "") == "point"
            # Only a grid gets its time coverage from its climatology's years.
            is_dated = "time" in file.variables or is_points
            is_climatology = bool(file.get_variables_by_attributes(climatology=lambda name: name is not None))
    cf_results, cf_crashes = results[_CF]
    acdd_results, acdd_crashes = results[_ACDD]
    if is_points:
        # In compliance-checker 6.1 the first fails on every point collection, the second on a missing date.
        cf_crashes.pop("check_domain_variables", None)
        acdd_crashes.pop("check_time_extents", None)
    problems, requests, unavoidable = [], [], []
    for section, message in _failures(cf_results):
        if "leap_seconds" in message:
            unavoidable.append("The checker asks for units_metadata on time, which CF-1.11 itself forbids.")
        else:
            problems.append(f"{section}: {message.rstrip('.')}.")
    for section, message in _failures(acdd_results):
        if message == "standard_name" and (variable := re.match(r'variable "(.*)"', section)):
            unavoidable.append(
                f"{variable[1]!r} has no standard name. Where CF defines none, none is invented."
            )
        elif message.startswith("Date time mismatch") and (is_climatology or is_points):
            unavoidable.append(
                "The checker compares the time coverage with the first and last time in the file, which for "
                f"{'a climatology' if is_climatology else 'unsorted samples'} are not its ends."
            )
        else:
            requests.append(_request(section, message, is_dated))
    for found, crashes in ((problems, cf_crashes), (requests, acdd_crashes)):
        found += [f"The check {name} could not run: {error}." for name, (error, _) in crashes.items()]
    return CheckResult(*(tuple(dict.fromkeys(found)) for found in (problems, requests, unavoidable)))
