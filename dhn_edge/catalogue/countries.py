"""What a country settles: the unit of speed, the designs to expect, and the meaning of those that vary."""

from dataclasses import replace

from dhn_edge.catalogue.meaning import Meaning
from dhn_edge.catalogue.table import CATALOGUE, Entry
from dhn_edge.errors import InputError

_MILES = "AG AI AS BS BZ DM FK GB GD GG GU IM JE KN KY LC LR MH MP MS PR SH TC US VC VG VI WS"
# Countries whose signs follow a convention closely. The catalogue has the national codes of a few in each group.
_CONVENTIONS = (
    "AD AL AM AT AZ BA BE BG BY CH CY CZ DE DK EE ES FI FR GB GE GR HR HU IS IT KZ LI LT LU LV MC MD ME MK MT NL NO PL "
    "PT RO RS RU SE SI SK SM TR UA",
    "AR AU BO BR CA CL CO CR DO EC GT HN MX NI NZ PA PE PR PY SV US UY VE",
)
# Log odds against a class. They settle close calls, and a clear view of a foreign design still wins.
_NEIGHBOURS_ONLY, _UNLISTED, _FOREIGN = -0.5, -1.0, -2.5


def checked_country(country: object) -> str | None:
    """An ISO 3166 code of two or three letters, in either case, as its two capitals."""
    if country is None:
        return None
    import iso3166

    if not (isinstance(country, str) and country.strip().isalpha() and country.strip() in iso3166.countries):
        raise InputError(f"there is no country {country!r}; give its ISO 3166 code, such as DE, GB or US")
    return iso3166.countries[country.strip()].alpha2


def meaning_in(country: str | None, label: str) -> Meaning | None:
    if (entry := CATALOGUE.get(label)) is None:
        return None
    if label_in(None, entry) != label:  # a design that only stands for other classes
        entry = CATALOGUE[label_in(country, entry)]
    if entry.takes_local_unit and country:
        return replace(entry.meaning, unit="mph" if country in _MILES.split() else "km/h")
    return entry.meaning


def label_in(country: str | None, entry: Entry) -> str:
    """The class that a design stands for there."""
    return entry.means.get(country or "") or entry.means.get("", entry.label)


def log_prior(country: str, label: str) -> float:
    """Zero for a class that is in use there, or is not in the catalogue, and lower for one that is less likely."""
    if (entry := CATALOGUE.get(label)) is None:
        return 0
    if entry.meaning.unit == "mph" and country not in _MILES.split():
        return _FOREIGN
    users = {code[:2] for code in entry.codes}
    neighbours = next((group.split() for group in _CONVENTIONS if country in group.split()), None)
    if country in users or neighbours is None:
        return 0
    return _UNLISTED if not users else _FOREIGN if users.isdisjoint(neighbours) else _NEIGHBOURS_ONLY
