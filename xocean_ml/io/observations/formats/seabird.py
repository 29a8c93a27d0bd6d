"""Sea-Bird's casts (.cnv) and bottle summaries (.btl). Both have cells of 11 characters, which may touch."""

import csv
import io
import re

import numpy as np
import pandas as pd

from xocean_ml.io.observations.table import Column, Table

_WIDTH = 11
_SEPARATOR = "\N{INFORMATION SEPARATOR ONE}"
#: By short name: what a column holds, and its unit. Of several for one quantity, the first here is used.
_SENSORS = (
    (r"pr(d|[ds]?m)?", "pressure", "dbar"),
    (r"pr[ds]?e", None, "psi"),
    (r"dep[sf]m?", "depth", "m"),
    (r"(t0|tv2|t4|tnc)90c?", "temperature", "degC"),
    (r"(t0|tv2|t4|tnc)68c?", "temperature", "IPTS-68"),
    (r"sal00", "salinity", "1"),
    (r"(sbeox0|sbox0|sbeopox|oxs)mm/kg", "oxygen", "umol kg-1"),
    (r"(sbeox0|sbox0|sbeopox|oxs)mm/l", "oxygen", "umol L-1"),
    (r"(sbeox0|sbox0|sbeopox|ox)ml/l", "oxygen", "mL L-1"),
    (r"(sbeox0|sbox0|sbeopox|ox)mg/l", "oxygen", "mg L-1"),
    (r"latitude", "lat", None),
    (r"longitude", "lon", None),
)
#: Of several lines for one meaning, the first here is used: the navigation's outranks one that was typed.
_HEADER_LINES = (
    ("lat", r"\*+ *NMEA Lat(?:itude)? *[=:] *((?:[NS] +)?\S*\d.*)"),
    ("lon", r"\*+ *NMEA Lon(?:g|gitude)? *[=:] *((?:[EW] +)?\S*\d.*)"),
    ("lat", r"\*+ *Lat(?:itude)? *[=:] *((?:[NS] +)?\S*\d.*)"),
    ("lon", r"\*+ *Lon(?:g|gitude)? *[=:] *((?:[EW] +)?\S*\d.*)"),
    ("cruise", r"\*\* *Cruise *[=:] *(\S.*)"),
    ("station", r"\*\* *Station *[=:] *(\S.*)"),
    ("time", r"(?:\* NMEA UTC \(Time\)|# start_time) *= *(\w{3} +\d+ +\d{4} +[\d:]{8})"),
)
#: Remarks and words in a typed position, as in "70 deg 30.0 min W (GPS)".
_POSITION_WORDS = re.compile(
    r"(?i)\((?![NSEW]\)|north|south|east|west)[^()]*\)|[()]|deg(rees?)?\.?|min(utes?)?\.?"
)
#: The columns of times, best first. These count seconds from a year: NMEA's, the computer's, the instrument's.
_EPOCHS = {"timeq": "2000", "timen": "1970", "timey": "1970", "timek": "2000"}
#: Days of the year, in which 1.5 is noon on 1 January.
_JULIAN_DAYS = ("timejv2", "timescp", "timej")
#: Time since the start, and the seconds in its unit.
_ELAPSED = {"times": 1, "timem": 60, "timeh": 3600}
_DAY_SECONDS, _HALF_YEAR_DAYS = 86400, 183


def is_seabird(raw: bytes) -> bool:
    return bool(re.match(rb"\s*\* ?Sea-Bird", raw))


def _cells(lines: list[str], start: int, count: int) -> list[np.ndarray]:
    if not lines:
        raise ValueError("This Sea-Bird file has no samples. Convert the cast again.")
    if not count:
        return []
    end = start + _WIDTH * count
    lengths = np.fromiter(map(len, map(str.rstrip, lines)), int, len(lines))
    if (short := np.flatnonzero(lengths < end)).size:
        raise ValueError(
            f"Data row {short[0] + 1} is not {count} cells of {_WIDTH} characters, so the file was cut short or "
            "edited. Get it again."
        )
    # With a separator after each cell, pandas parses them many times faster than `read_fwf` does.
    text = "".join([line[start:end] for line in lines]).encode("ascii", "replace")
    separated = np.full((len(lines), count, _WIDTH + 1), ord(_SEPARATOR), np.uint8)
    separated[..., :-1] = np.frombuffer(text, np.uint8).reshape(len(lines), count, _WIDTH)
    separated[:, -1, -1] = ord("\n")
    frame = pd.read_csv(
        io.BytesIO(separated.tobytes()),
        sep=_SEPARATOR,
        header=None,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE,
        low_memory=False,
    )
    return [cells.to_numpy(None if cells.dtype.kind in "fi" else object) for _, cells in frame.items()]


def _cast(head: str, lines: list[str]) -> list[Column]:
    if re.search(r"# file_type *= *binary", head):
        raise ValueError("This cast is binary. Save it as ASCII, with Sea-Bird's Translate.")
    names = re.findall(r"(?m)^# name \d+ *= *([^:\n]+):(.*)", head)
    if (stated := re.search(r"# nvalues *= *(\d+)", head)) and len(lines) < int(stated[1]):
        raise ValueError(f"It has {len(lines)} of its {stated[1]} rows, so it was cut short. Get it again.")
    columns = []
    for (name, described), values in zip(names, _cells(lines, 0, len(names)), strict=True):
        bracket = re.search(r"\[(?:[^\]]*, *)?([^\],]+)\]", described)
        columns.append(
            Column(name, name, values, bracket and bracket[1], attrs={"long_name": described.strip()})
        )
    return columns


def _bottles(lines: list[str]) -> list[Column]:
    """Each bottle's means. Its next line holds the time of day, and the rest other statistics."""
    header = lines[0].rstrip()
    start = header.index("Date") + len("Date")
    names = [header[at : at + _WIDTH].strip() for at in range(start, len(header), _WIDTH)]
    firsts = [at for at, line in enumerate(lines[2:], 2) if re.match(r"\s*\d+ .*[A-Z][a-z]{2} \d", line)]
    if firsts and firsts[-1] == len(lines) - 1:
        raise ValueError("The last bottle has no time, so the file was cut short. Get it again.")
    values = _cells([lines[at] for at in firsts], start, len(names))
    times = [f"{lines[at][start - _WIDTH : start]} {lines[at + 1][:start].strip()}" for at in firsts]
    return [
        Column("Bottle", "Bottle", np.array([int(lines[at].split()[0]) for at in firsts])),
        Column("Date", "Date", np.array(times, object), meaning="time", settled=True),
        *map(Column, names, names, values),
    ]


def _settle(columns: list[Column]) -> None:
    """Names such as "par" and "ph" do not mean here what they do elsewhere, so only the table's count."""
    for pattern, meaning, units in _SENSORS:
        for column in columns:
            if re.fullmatch(pattern, column.name.lower()):
                is_first = all(other.meaning != meaning for other in columns)
                column.meaning, column.units = meaning if is_first else None, units
    for column in columns:
        column.settled = True


def _stated(head: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for meaning, pattern in _HEADER_LINES:
        if line := re.search(rf"(?im)^{pattern}", head):
            text = _POSITION_WORDS.sub(" ", line[1]) if meaning in ("lat", "lon") else line[1]
            found.setdefault(meaning, text.strip())
    return found


def _after(origin: np.datetime64 | np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return origin + np.round(seconds * 1000).astype("timedelta64[ms]")


def _from_julian_days(days: np.ndarray, start: np.datetime64) -> np.ndarray:
    """At New Year some instruments count on past 365, and others begin again at 1."""
    year = start.astype("datetime64[Y]")
    start_day = (start - year) / np.timedelta64(1, "D") + 1
    steps = np.diff(pd.Series([start_day, *days]).ffill())
    years = np.cumsum(steps < -_HALF_YEAR_DAYS)
    if start_day < 2 and 365 < days[~np.isnan(days)][0] < 367:  # The header was written just after midnight.
        years -= 1
    return _after(year + years, (days - 1) * _DAY_SECONDS)


def _scan_times(table: Table, stated_start: str | None) -> np.ndarray | None:
    """Each row's own time, from its best column of times, or else from the interval between scans."""
    clocks = {}
    for column in table.columns:
        if (name := column.name.lower()) in (*_EPOCHS, *_JULIAN_DAYS, *_ELAPSED):
            values = np.asarray(pd.to_numeric(column.values, errors="coerce"), float)
            # A clock that was never set reads 0.
            unknown = np.isin(values, table.fills) | ((values <= 0) & (name not in _ELAPSED))
            if not (unknown := unknown | ~np.isfinite(values)).all():
                clocks[name] = np.where(unknown, np.nan, values)
    if epoch := next((name for name in _EPOCHS if name in clocks), None):
        return _after(np.datetime64(_EPOCHS[epoch]), clocks[epoch])
    if pd.isna(stamp := pd.to_datetime(stated_start or "", format="%b %d %Y %H:%M:%S", errors="coerce")):
        return None
    start = np.datetime64(stamp, "ms")
    if julian := next((name for name in _JULIAN_DAYS if name in clocks), None):
        return _from_julian_days(clocks[julian], start)
    if elapsed := next((name for name in _ELAPSED if name in clocks), None):
        return _after(start, clocks[elapsed] * _ELAPSED[elapsed])
    if interval := re.search(r"# interval *= *seconds: *(\d+\.?\d*)", table.notes):
        return _after(start, np.arange(table.length) * float(interval[1]))
    return None


def read_seabird(raw: bytes) -> Table:
    """The table in a .cnv or .btl file, with the place and time of its header where the rows have none."""
    lines = [line for line in raw.decode().split("\n") if line.strip()]
    head = "\n".join(line for line in lines if line[0] in "*#")
    body = [line for line in lines if line[0] not in "*#"]
    if "# name 0" in head:
        columns = _cast(head, body)
    elif body and re.match(r"\s*Bottle.*Date", body[0]):
        columns = _bottles(body)
    else:
        raise ValueError("This Sea-Bird file is raw or cut short. Convert it to a whole .cnv or .btl file.")
    _settle(columns)
    bad = re.search(r"# bad_flag *= *([-+.\deE]+)", head)
    table = Table(columns, head, ".", (float(bad[1]) if bad else -9.99e-29,))
    for column in (column for column in columns if column.name == "flag"):
        marked = column.values != 0  # Scans that Loop Edit rejected.
        table.columns.remove(column)
        table.add_flags("flag", marked.astype(np.int8), [*table.columns], "boolean")
    stated = {
        meaning: text
        for meaning, text in _stated(head).items()
        if all(column.meaning != meaning for column in columns)
    }
    is_dated = any(column.meaning == "time" for column in columns)
    if not is_dated and (times := _scan_times(table, stated.get("time"))) is not None:
        stated.pop("time", None)
        table.columns.append(Column("time", "time", times, meaning="time", settled=True))
    for meaning, text in stated.items():
        table.add_constant(meaning, text)
    return table
