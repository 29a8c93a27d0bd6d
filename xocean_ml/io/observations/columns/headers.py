"""What a column's header says: its name, its unit and the quantity that it holds."""

import re
import unicodedata
from functools import lru_cache

import numpy as np

from xocean_ml.io.observations.table import Column
from xocean_ml.quantities.table import QUANTITIES, describe
from xocean_ml.quantities.units import conversion, is_unit, normalise

#: Ranks of the columns that hold one quantity, best first.
PLAIN, BOTTLE, OTHER_SAMPLER, SENSOR, STAND_IN = range(5)
LABELS = ("cruise", "station")
TIME_PARTS = ("year", "month", "day", "day_of_year", "hour", "minute", "second")

_SPELLINGS = {
    "cruise": "cruise cruise_id expocode contributionnumber campaign platform_number wod_cruise_identifier",
    "station": "station station_id station_number station_no stn stnnbr sta sta_id cycle_number",
    "time": "juld date_timegmt date_timeutc datetimegmt datetimeutc "
    "time_iso8601 timestamp iso_datetime sample_date sampling_date sample_time hh_mm hh_mm_ss "
    "mon_day_yr yyyy_mm_dd yyyy_mm_ddthh_mm yyyy_mm_ddthh_mm_ss yyyy_mm_ddthh_mm_ss_sss",
    "year": "year yr",
    "day": "day",
    "day_of_year": "day_of_year doy yearday sdy",
    "hour": "hour",
    "minute": "minute",
    "second": "second",
    "lat": "decimallatitude",
    "lon": "decimallongitude lng",
    "depth": "sdepth ctddepth sampling_depth deph sensordepth sampledepth",
    "bathymetry": "wdepth waterdepth bottomdepth btm_depth",
    "oxygen": "disso2 dox dox1 dox2",
    "nitrate": "ntra ntaw",
    "phosphate": "phos phow",
    "silicate": "slca slcw",
    "chl": "chlora tot_chl_a cphl chlt",
    "dic": "tco2 total_carbon dissolved_inorganic_carbon ticw",
    "alkalinity": "ta alky alkw",
    "ph": "ph_tot ph_total ph_total_insitut ph_total_h_scale phph",
    "dms": "dimethyl_sulphide dimethylsulphide",
    "doc": "dissolved_organic_carbon dissolved_organic_carbon_doc organic_carbon_doc",
}
_MEANINGS = {
    spelling: quantity.name
    for quantity in QUANTITIES.values()
    for spelling in (quantity.name, *quantity.aliases)
} | {spelling: meaning for meaning, spellings in _SPELLINGS.items() for spelling in spellings.split()}
del _MEANINGS["thetao"]  # Potential temperature keeps its name, which is how it is converted later.
_STANDARD_NAMES = {
    name: quantity.name for quantity in QUANTITIES.values() for name in quantity.standard_names
}

# Words that say how a quantity was sampled or measured, and leave it the same quantity.
_METHOD = re.compile(
    r"(?<![^_])(d_conc|(?:up_|down_)?t_value|conductivity_cell|its_90|in_situ|insitu|water_body|sea_?water|water|dissolved|"
    r"practical|concentration|conc|filt|colaa|colman|fluorometry|thermistor|sensor|ctd|bottle|ll|fish|uway|"
    r"boat|pump|utc|gmt)(?![^_])"
)
#: "Lat_Dec" and "lonW".
_POSITION = re.compile(
    r"(?:dec(?:imal)?_?)?(lat|lon)(?:itude|gitude|g)?(?:_?(?:dec|decimal|dd|deg|degrees|decdeg))*"
    r"(?:_?(n|s|e|w|north|south|east|west))?"
)
_NITRATE_PLUS_NITRITE = re.compile(r"(no[23]_?(and|plus)?_?no[23]|nitr[ai]te_(and_|plus_)?nitr[ai]te|nox)")
_ODV_TYPE = re.compile(r"[:_](METAVAR|PRIMARYVAR|INDEXED_TEXT|INTEGER|DOUBLE|FLOAT|TEXT:)(?![a-z]).*")
_BRACKETS = re.compile(r"(.*?)\s*(?:\[(.*)\]|\((.*)\))")
#: An ion with its charge, as in "[PO4]3-".
_ION = re.compile(r"\[(\w+)\]\d?[-+]")
#: Names beside which "M" is metres in capitals, and not moles per litre.
_LENGTH = re.compile(
    r"dep(th|h)|height|alti|elev|dist|length|level|bottom|wire|thick|width|diam|range|secchi|visib|wave|swell|"
    r"tide|draft|cline|horizon|above|below|(?<![^_])(z|alt|ctdalt|ht|hgt|dpth|mld|ssh|swh)(?![^_])"
)
_AMOUNT_SUFFIX = re.compile(r"(.+)[_ ]([munpf]?mol|[munp]g)[_/](kg|[lL])_?")
_SUFFIX_UNIT = re.compile(r"degree\w*|K|percent|k?m|ft|dbar|knot|.* .*")


def key(name: str) -> str:
    """A name in lower case, with one underscore for each run of other characters."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def identifier(name: str) -> str:
    """A name that is safe in Python and NetCDF."""
    for sign, word in (("%", "_percent"), ("\N{GREEK SMALL LETTER MU}", "u")):
        name = unicodedata.normalize("NFKD", name).replace(sign, word)
    safe = re.sub(r"[^A-Za-z0-9]+", "_", name.encode("ascii", "ignore").decode()).strip("_")[:200]
    return safe if safe[:1].isalpha() else f"column_{safe}".rstrip("_")


def _side(position: re.Match[str]) -> str | None:
    """The direction that counts as positive: "" if the name does not say, and None if it makes no sense."""
    side = (position[2] or "")[:1]
    return side if side in ("ns" if position[1] == "lat" else "ew") else None


@lru_cache(maxsize=4096)
def recognise(name: str) -> tuple[str | None, int]:
    """The quantity or role that a name stands for, and the rank of such a column."""
    whole = key(unicodedata.normalize("NFKC", name))
    core = key(_METHOD.sub("", whole))
    if _NITRATE_PLUS_NITRITE.fullmatch(core):
        return "nitrate", STAND_IN
    if (position := _POSITION.fullmatch(whole)) and whole not in _MEANINGS and _side(position) is not None:
        return position[1], PLAIN
    meaning = _MEANINGS.get(whole) or _MEANINGS.get(core)
    if whole in _STANDARD_NAMES and not re.search("potential|conservative|absolute", whole):
        return _STANDARD_NAMES[whole], PLAIN
    if meaning and re.search("ctd|sensor|thermistor|conductivity", whole):
        return meaning, SENSOR
    if meaning and re.search("fish|uway|pump", whole):
        return meaning, OTHER_SAMPLER
    # ODV files may have "Water depth" beside their own "Bot. Depth".
    return meaning, PLAIN if whole in _MEANINGS and whole != "water_depth" else BOTTLE


def is_unit_of(units: str, meaning: str) -> bool:
    """Whether a quantity can be held in `units`."""
    quantity = QUANTITIES[meaning]
    try:
        conversion(units, quantity.units or units, quantity)
    except ValueError:
        return False
    return True


def _split_suffix(name: str) -> tuple[str, str | None]:
    """Split "Depth_m", "DMS nM" or MATLAB's "Ba_nmol_kg_", where the end can only be a unit."""
    for gap in re.finditer(r"[\s_,/]+", name[:80]):
        start, end = name[: gap.start()], name[gap.end() :].strip("_")
        meaning = recognise(start)[0]
        if meaning in QUANTITIES and meaning not in ("time", "month") and re.search(r"[^\d_]", end):
            for units in (end, end.replace("_", "/")):
                usual = _SUFFIX_UNIT.fullmatch(normalise(units, QUANTITIES[meaning]))
                if (usual or units.lower().startswith(("ps", "ppt"))) and is_unit_of(units, meaning):
                    return start, units
    if amount := _AMOUNT_SUFFIX.fullmatch(name):
        return amount[1], f"{amount[2]}/{amount[3]}"
    return name, None


def without_charges(name: str) -> str:
    return _ION.sub(r"\1", name)


def split_brackets(header: str) -> tuple[str, str | None]:
    """The name, and the text in square or round brackets at the end."""
    header = without_charges(_ODV_TYPE.sub("", header[:500])).strip()
    if not (parts := _BRACKETS.fullmatch(header)):
        return header, None
    if parts[2] is None:  # Only the last round brackets can hold the unit.
        parts = re.fullmatch(r"(.*\S)\s*()\(([^()]*)\)", header) or parts
    return parts[1], (parts[2] or parts[3] or "").strip() or None


def column_from(header: str, values: np.ndarray, units: str | None = None) -> Column:
    """A column with its header taken apart. Round brackets that hold no unit are part of the name."""
    header = " ".join(header.split())
    name, stated = split_brackets(header)
    if stated and header.endswith(")") and recognise(name)[0] not in ("time", *TIME_PARTS, "lat", "lon"):
        is_method = not key(_METHOD.sub("", key(stated))) and stated.isalpha()
        if is_method or not (is_unit(stated) or "/" in stated):
            name, stated = without_charges(header), None
    if stated is None and recognise(name)[0] is None:
        name, stated = _split_suffix(name)
    units = stated or units
    if units == "M" and recognise(name)[0] is None and _LENGTH.search(key(name)):
        units = "m"
    column = Column(header, name, values, units if units and units.strip("-") else None)
    if key(name) in _STANDARD_NAMES:
        column.attrs["standard_name"] = key(name)
    return column


def meaning_of(column: Column) -> tuple[str | None, int]:
    """Like `recognise`, but a unit of another kind overrules the name, as in "oxygen [%]"."""
    meaning, rank = recognise(column.name)
    units = column.units
    if not units and describe(meaning or "").alias_needs_unit and column.name != meaning:
        return None, rank
    if not units or meaning not in QUANTITIES or meaning in ("month", "lat", "lon"):
        return meaning, rank
    if meaning == "time":
        elapsed = normalise(units) in ("s", "min", "h", "d") and column.is_numeric
        return (None if elapsed else meaning), rank
    if meaning == "par" and "s-1" in normalise(units):
        return "ipar", rank
    if meaning == "ph":
        return (None if re.search("nbs|nist|sws|seawater|free", units.lower()) else meaning), rank
    if meaning == "alkalinity" and not is_unit_of(units, meaning):
        return None, rank  # TA is also the temperature of the air.
    of_the_air = meaning == "pressure" and units.lower() in ("hpa", "mbar", "mb", "atm")
    return (None if of_the_air or (not is_unit_of(units, meaning) and is_unit(units)) else meaning), rank
