"""Units as ocean data spell them, rewritten as UDUNITS strings and converted on a private pint registry."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any, NamedTuple

from xocean_ml.quantities.table import Quantity

CELSIUS = "degree_Celsius"
SULFUR_GRAMS_PER_MOLE = 32.06
#: The element whose mass stands for a compound, as in "mg N L-1", and its grams per mole.
_WEIGHED_AS = {
    "dms": ("S", SULFUR_GRAMS_PER_MOLE),
    "nitrate": ("N", 14.007),
    "phosphate": ("P", 30.974),
    "silicate": ("Si", 28.085),
    "dic": ("C", 12.011),
    "co2": ("C", 12.011),
    "ch4": ("C", 12.011),
    "n2o": ("N", 2 * 14.007),
}
_MOLES_OF_NITROGEN = re.compile(r"(?<=mol)[ _-]?(?:N2O-)?N\b(?![-^]?\d)")
#: Atoms of the counted element in a molecule, for gram-atoms: 1 ug-at of oxygen is half a umol of O2.
_ATOMS = {"oxygen": 2} | dict.fromkeys(
    (
        "nitrate",
        "nitrite",
        "ammonium",
        "phosphate",
        "silicate",
        "dic",
        "doc",
        "pic",
        "dms",
        "barium",
        "nickel",
    ),
    1,
)
_LONGEST = 100
#: A dissolved gas may be given as its volume at 0 degC and 1 atm.
_MOLES_PER_LITRE_OF_GAS = {"oxygen": 0.0446596, "aou": 0.0446596, "ch4": 1 / 22.360}
_GAS_VOLUME = re.compile(r"([munp]?)L (L-1|kg-1)")
_IPTS68_PER_ITS90 = 1.00024


def _spellings(table: dict[str, str]) -> dict[str, str]:
    return {spelling: unit for unit, spellings in table.items() for spelling in spellings.split()}


# Whole strings, in lower case and without spaces, dots, underscores or brackets.
_PHRASES = _spellings(
    {
        CELSIUS: "degc degreec degreesc degreecelsius degreescelsius degcelsius celsius °c oc c its-90 its90 "
        "degcits-90 degreecentigrade degreescentigrade celsiusdegree celsiusdegrees centigrade",
        "IPTS-68": "ipts-68 ipts68 its-68 degcipts-68",
        "K": "k kelvin kelvins degk degreek degreesk degreekelvin degreeskelvin",
        "degree_Fahrenheit": "degf °f degreef degreesf fahrenheit degreefahrenheit degreesfahrenheit",
        "1": "1 0-1 fraction dimensionless unitless none psu pss pss-78 pss78 practicalsalinityunit "
        "practicalsalinityunits totalscale phunit phunits",
        "1e-3": "1e-3 0001 permille /mille permil ‰ per10^3 per103",
        "percent": "% percent percnt pct",
        "degrees_north": "degreesnorth degreenorth degreen degreesn degn °n",
        "degrees_east": "degreeseast degreeeast degreee degreese dege °e",
        "m s-1": "m/s ms-1 ms^-1 ms**-1",
        "m-1": "1/m",
        "nm-1": "1/nm",
    }
)
_PREFIXES = _spellings(
    {"": "-", "k": "k kilo", "c": "c centi", "m": "m milli", "u": "u micro", "n": "n nano", "p": "p pico"}
    | {"f": "f femto", "a": "a atto"}
)
_STEMS = _spellings(
    {
        "mol": "mol mols mole moles einstein einsteins equiv eq equivalent equivalents",
        "g": "g gram grams",
        "L": "l liter liters litre litres",
        "m": "m meter meters metre metres",
        "atm": "atm atmosphere atmospheres",
        "W": "w watt watts",
        "Bq": "bq becquerel becquerels",
    }
)
_WORDS = {
    prefix.strip("-") + stem: symbol + unit
    for prefix, symbol in _PREFIXES.items()
    for stem, unit in _STEMS.items()
} | _spellings(
    {
        "s": "s sec second seconds",
        "h": "h hr hour hours",
        "d": "d day days",
        "yr": "yr year years",
        "dbar": "db dbar dbars decibar decibars",
        "Pa": "pa pascal pascals",
        "hPa": "hpa hectopascal hectopascals",
        "mbar": "mbar millibar millibars",
        "dpm": "dpm",
        "knot": "kt kts kn knot knots",
        "degree": "deg degree degrees °",
    }
)
_MOLAR = {
    f"{spelling.strip('-')}{molar}": f"{prefix}mol"
    for spelling, prefix in _PREFIXES.items()
    for molar in ("M", "molar")
}
# The element in "Tg S yr-1" or "mg C m-3" is a label, not siemens or coulombs.
_LABELS = (
    "Chl Chla DMS O2 CO2 N2O CH4 NO3 NO2 NH4 PO4 SiO2 Ag Al Ba Ca Cd Co Cr Cu Fe Ga Hg Mn Mo Nd Ni Pb Si Zn"
)
_ELEMENT = re.compile(
    r"\b((?i:[Tkmunpf]?g|[Tmunpf]?mol(?:es?)?)|[munpfUN]M)[ _-]?"
    rf"(?:(?i:{_LABELS.replace(' ', '|')})|[SCNP])\b(?![-^]?\d)"
)
_SYMBOLS = _spellings(
    {"N": "nitrogen", "C": "carbon", "P": "phosphorus", "S": "sulfur sulphur", "Si": "silicon", "Fe": "iron"}
    | {"O2": "oxygen", "Chl": "chlorophyll", "NO3": "nitrate n03", "PO4": "phosphate", "SiO2": "silica"}
)
#: As in ROMS's "millimole_nitrogen meter-3".
_SPELLED_OUT = re.compile(
    r"\b((?i:[a-z]{0,5}(?:mol(?:es?)?|grams?)|[kmunp]?g))[ _-]"
    rf"((?i:chlorophyll[ _-]a|{'|'.join(_SYMBOLS)})|{_LABELS.replace(' ', '|')}|[SCNP])(?![A-Za-z\d]|[-^]\d)_?"
)
_GRAM_ATOMS = re.compile(
    r"(?i)\b([munpµμ]?)g[ ._-]{0,2}at(?:oms?)?\.?(?:[ _-]?(?:(?:NO3|NO2|NH4|PO4|SiO[234])-)?(?:Si|[NPOCS]))?(?![a-z\d])"
)
#: The medium in "umol/kg-SW".
_SEAWATER = re.compile(r"(?i)(kg|\bl|(?<=[gl])\^?-1)[ _-]?(?:sw|(?:of )?sea[ _]?water|soln)\b")
_LAST_LABEL = re.compile(rf"(mol/\w+|g/\w+(?= Chl)) (?:{_LABELS.replace(' ', '|')}|[SCNP])$")
#: As in "dpm/100 L" and "dpm (100 kg)-1".
_PER_MANY = re.compile(r"(?:/|\bper\b) ?\(?(10{1,6}) ?([A-Za-z]+3?)\)?$|\((10{1,6}) ?([A-Za-z]+)\)\^?-1$")
_FACTOR = re.compile(r"(0\.\d+|\d(?:\.\d+)?e-\d\d?) (?=[A-Za-z])")
_TERM = re.compile(r"\s*(/)?\s*(\()?\s*(?:([A-Za-z_°]+)\^?([-+]?\d)?|1(?![\de.]))\s*(\))?\s*[*.·]?")


class Conversion(NamedTuple):
    """`new = (old * scale + offset) * density ** density_power`, with density in kg m-3."""

    scale: float = 1.0
    offset: float = 0.0
    density_power: int = 0


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("dpm = becquerel / 60")
    return registry


def _powers(text: str) -> dict[str, int] | None:
    """Symbols and their exponents. pint never sees the raw text, which it would evaluate."""
    text = re.sub(r"[ _]per[ _]|^per[ _]", "/", text, flags=re.IGNORECASE)
    text = re.sub(r"\s*\*\*\s*", "^", text)
    text = re.sub(r"\^[({]([-+]?\d)[)}]", r"^\1", text)
    powers: dict[str, int] = {}
    position, group_sign = 0, 1
    while position < len(text):
        if not (term := _TERM.match(text, position)):
            return None
        divide, opens, word, exponent, closes = term.groups()
        sign = (-1 if divide else 1) * group_sign
        if closes:
            group_sign = 1
        elif opens:
            group_sign = sign
        power = sign * int(exponent or 1)
        if word == "M" and abs(power) > 1:  # No one squares a molarity.
            parts = {"m": power}
        elif word in _MOLAR:
            parts = {_MOLAR[word]: power, "L": -power}
        elif word:
            shouted = word.isupper() or word.istitle()
            keeps_case = word in ("Mg", "Mmol", "Pg", "S", "PBq")
            known = _WORDS.get(word.lower() if shouted and not keeps_case else word)
            parts = {known or {"E": "mol", "uE": "umol", "ue": "umol"}.get(word, word): power}
        else:
            parts = {}
        for symbol, amount in parts.items():
            powers[symbol] = powers.get(symbol, 0) + amount
        position = term.end()
    return powers


def _spell(text: str) -> str | None:
    if phrase := _PHRASES.get(re.sub(r"[\s._()]", "", text.lower())):
        return phrase
    if len(text) > _LONGEST:
        return None
    if many := _PER_MANY.search(text):
        rest = _spell(f"{text[: many.start()]}/{many[2] or many[4]}")
        return rest and f"{1 / int(many[1] or many[3]):g} {rest}"
    if factor := _FACTOR.match(text):
        rest = _spell(text[factor.end() :])
        return rest and f"{float(factor[1]):.12g} {rest}"
    if not (powers := _powers(text)):
        return None
    if not any(powers.values()):
        return "1"
    ordered = sorted(powers.items(), key=lambda item: item[1] < 0)
    return " ".join(symbol + ("" if power == 1 else str(power)) for symbol, power in ordered if power)


def _with_symbols(text: str) -> str:
    """The text with "mg N" for "milligrams_nitrogen"."""

    def short(found: re.Match[str]) -> str:
        unit = _WORDS.get(found[1].lower(), found[1]) if len(found[1]) > 4 else found[1]
        label = _SYMBOLS.get(re.split("[ _-]", found[2])[0].lower(), found[2])
        return f"{unit} {label} " if found[0].endswith("_") else f"{unit} {label}"

    return _SPELLED_OUT.sub(short, text)


def _readings(units: str) -> list[str]:
    """What the text may mean, likeliest first: capitals leave "M" and "NM" open."""
    # SeaDataNet explains a unit after it: "decibar=10000 pascals".
    text = unicodedata.normalize("NFKC", units).partition("=")[0].strip()
    text = text.replace("\N{GREEK SMALL LETTER MU}", "u").replace("\N{MINUS SIGN}", "-")
    text = text.replace("\N{GREEK CAPITAL LETTER MU}", "U")  # What a header in capitals makes of "micro".
    text = _LAST_LABEL.sub(r"\1", _ELEMENT.sub(r"\1", _with_symbols(_SEAWATER.sub(r"\1", text))))
    lowered = [text.lower()]
    if re.fullmatch("[munp]m", text.lower()) and not text.islower():
        lowered = [text[0].lower() + "M", text.lower()]
    candidates = [*lowered, text] if text.isupper() and len(text) > 1 else [text, *lowered]
    return [spelled for spelled in map(_spell, candidates) if spelled]


def _one(units: str) -> Any:
    """One of a normalised unit, as a pint quantity, or None if pint does not know it."""
    import pint

    if units in ("1", "1e-3"):
        return _registry().Quantity(float(units))
    factor = _FACTOR.match(units)
    symbols = re.sub(r"(-?\d+)", r"**\1", units[factor.end() if factor else 0 :]).replace(" ", "*")
    try:
        one = _registry().Quantity(float(factor[1]) if factor else 1.0, symbols)
        size = one.to_base_units().magnitude
        if one.dimensionality != {"[temperature]": 1}:
            one / one  # Raises for decibels and other logarithmic units, which no factor converts.
    except (pint.PintError, ValueError, TypeError, AssertionError, SyntaxError, ArithmeticError):
        return None
    return one if 1e-100 < abs(size) < 1e100 else None


def _between(source: str, target: str, molar_mass: float | None) -> Conversion | None:
    if source == target:
        return Conversion()
    if source == "IPTS-68":
        rest = _between(CELSIUS, target, None)
        return rest and rest._replace(scale=rest.scale / _IPTS68_PER_ITS90)
    one, goal = _one(source), _one(target)
    if one is None or goal is None:
        return None
    if one.dimensionality == goal.dimensionality:
        if one.dimensionality != {"[temperature]": 1}:
            return Conversion(float((one / goal).to("").magnitude))
        if "delta" in source + target:
            return None
        offset = type(one)(0.0, one.units).to(goal.units).magnitude
        return Conversion(round(one.to(goal.units).magnitude - offset, 12), offset)
    if " " not in source or " " not in target:  # Only a ratio can be a concentration.
        return None
    quantity = _registry().Quantity
    for mass_power in (0, -1, 1) if molar_mass else (0,):
        for density_power in (0, 1, -1):
            ratio = one / goal * quantity(1.0, "kg/m**3") ** density_power
            ratio = ratio * quantity(molar_mass or 1.0, "g/mol") ** mass_power
            if ratio.dimensionless:
                return Conversion(float(ratio.to("").magnitude), 0.0, density_power)
    return None


def _conversion_of(reading: str, target: str, quantity: Quantity) -> Conversion | None:
    if quantity.name in ("salinity", "sss"):
        # Every label stands for the same numbers. Absolute Salinity is converted with gsw, by the caller.
        return Conversion() if reading in ("1", "1e-3", "ppt", "tu", "TU", "g kg-1") else None
    if quantity.name in ("lat", "lon"):
        # To pint any plain number is an angle in radians.
        radians = _between(reading, "degree", None) if reading in ("rad", "radian", "radians") else None
        return Conversion() if reading in (target, "degree") else radians
    if (volume := _GAS_VOLUME.fullmatch(reading)) and re.match(r"[a-z]?(mol|g) ", target):
        if quantity.name not in _MOLES_PER_LITRE_OF_GAS:
            return None  # To pint it is a plain ratio, which would pass for one of masses.
        found = _between(f"{volume[1]}mol {volume[2]}", target, quantity.molar_mass)
        return found and found._replace(scale=found.scale * _MOLES_PER_LITRE_OF_GAS[quantity.name])
    return _between(reading, target, quantity.molar_mass)


def _element_in_moles(units: str, quantity: Quantity) -> tuple[str, float]:
    """For DMS, "mg S m-2" as "mmol m-2", with sulfur's molar mass; any other text as it is."""
    element, grams = _WEIGHED_AS.get(quantity.name.partition("_")[0], ("", 1.0))
    if quantity.name.partition("_")[0] == "n2o" and _MOLES_OF_NITROGEN.search(units):
        return _MOLES_OF_NITROGEN.sub("", units), 2.0  # Two moles of its nitrogen make one of the gas.
    weighed = rf"\b([kmunpµ]?)g[ _-]?(?:N2O-|CH4-|CO2-)?{element}\b(?![-^]?\d)"
    moles, count = re.subn(weighed, r"\1mol", _with_symbols(units))
    return moles if element and count else units, grams


def _atoms_in_moles(units: str, quantity: Quantity) -> tuple[str, int]:
    """For "ug-at/l", "umol/l" and the atoms in a molecule. Where those are unknown, the text as it is."""
    if quantity.name not in _ATOMS:
        return units, 1
    moles, count = _GRAM_ATOMS.subn(lambda found: f"{found[1].lower()}mol", units)
    return moles, _ATOMS[quantity.name] if count else 1


@lru_cache(maxsize=1024)
def normalise(units: str, quantity: Quantity | None = None) -> str:
    """The UDUNITS spelling of `units`, or the text itself if it is not a unit that we know.

    A quantity settles what the text leaves open: "M" is metres for a depth, "PPT" is 1 for a salinity.
    """
    if quantity and _element_in_moles(units, quantity)[0] != units:
        return units.strip()  # Without its element, the mass would pass for that of the compound.
    if _GRAM_ATOMS.search(units):
        if not quantity or _ATOMS.get(quantity.name) != 1:
            return units.strip()  # Moles of atoms would pass for moles of molecules.
        units = _atoms_in_moles(units, quantity)[0]
    readings = _readings(units)
    if quantity and quantity.units:
        for reading in readings:
            if _conversion_of(reading, quantity.units, quantity):
                relabelled = quantity.name in ("salinity", "sss") and reading != "g kg-1"
                return "1" if relabelled else reading
    special = ("IPTS-68", "degrees_north", "degrees_east", "1", "1e-3")
    known = (reading for reading in readings if reading in special or _one(reading) is not None)
    # pint reads nearly any two letters as a prefix and a unit: "TU" is tritium units, not "tu".
    return units.strip() if units.strip() in ("TU", "PPT") else next(known, units.strip())


@lru_cache(maxsize=1024)
def is_unit(units: str) -> bool:
    """Whether the text is a unit that can be converted."""
    return any(reading in _PHRASES.values() or _one(reading) is not None for reading in _readings(units))


@lru_cache(maxsize=1024)
def conversion(source: str, target: str, quantity: Quantity, label: str = "") -> Conversion:
    """How to take a quantity from `source` to `target` units. `label` names the variable in the error."""
    if source == target:
        return Conversion()
    (given, atoms), (asked, asked_atoms) = (_atoms_in_moles(units, quantity) for units in (source, target))
    if (given, asked) != (source, target):
        in_moles = conversion(given, asked, quantity, label)
        return in_moles._replace(scale=in_moles.scale * asked_atoms / atoms)
    moles, grams_per_mole = _element_in_moles(source, quantity)
    if moles != source:
        in_moles = conversion(moles, target, quantity, label)
        return in_moles._replace(scale=in_moles.scale / grams_per_mole)
    for goal in _readings(target)[:1]:
        for reading in _readings(source):
            if found := _conversion_of(reading, goal, quantity):
                return found
    problem = f"cannot be converted to {target!r}" if is_unit(source) else "is not a unit that we know"
    raise ValueError(
        f"The unit {source!r} of {label or quantity.name!r} {problem}. Set its 'units' attribute to what "
        f"the values really are, spelled like {target!r}. If it is not {quantity.long_name}, rename it."
    )


def is_activity(units: str | None) -> bool:
    """Whether normalised `units` count decays. To pint those are only a rate."""
    return bool(re.search(r"\b([a-zA-Z]?Bq|dpm)\b", units or ""))


def is_concentration(units: str | None) -> bool:
    """Whether normalised `units` are an amount or a mass per volume or per mass."""
    return bool(re.fullmatch(r"(\S+ )?[a-z]?(mol|g|Bq|dpm) ([a-z]?L-1|[a-z]?m-3|k?g-1)", units or ""))
