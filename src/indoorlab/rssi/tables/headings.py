"""The meaning of an RSSI table's column headings, and the matching of access points by name."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from indoorlab.core.errors import InputError
from indoorlab.core.tables.tabular import normalise_column_name
from indoorlab.fingerprinting.sheets.coordinates import UNIT_ALIASES

_QUALIFIER = "(?:id|no|nr|num|number|name|index|idx|label)?"
_POSITION_WORD = (
    "(?:pos|position|coord|coords|coordinate|loc|location|true|gt|groundtruth|ref|rp|real|actual"
    "|label|point|map|local|utm|axis)"
)
_DEGREE_SUFFIX = "(?:deg|degrees?|dd|wgs84)?"
# Each role's patterns, most specific first. They match a lower-case heading without punctuation.
_ROLE_PATTERNS = {
    "x": [f"{_POSITION_WORD}*x{_POSITION_WORD}*", f"{_POSITION_WORD}*east(?:ing)?|e(?:ast)?coord"],
    "y": [
        f"{_POSITION_WORD}*y{_POSITION_WORD}*",
        f"{_POSITION_WORD}*north(?:ing)?|n(?:orth)?coord",
    ],
    "z": [f"{_POSITION_WORD}*z{_POSITION_WORD}*", "height|altitude|elevation"],
    "longitude": [f"(?:gps|{_POSITION_WORD})?(?:lon|long|lng|longitude){_DEGREE_SUFFIX}"],
    "latitude": [f"(?:gps|{_POSITION_WORD})?(?:lat|latitude){_DEGREE_SUFFIX}"],
    "floor": [f"{_POSITION_WORD}?(?:floor(?:level)?|storey|story|flr){_QUALIFIER}"],
    "building": [f"{_POSITION_WORD}?(?:building|bldg|bld){_QUALIFIER}"],
    "level": [f"(?:level|lvl){_QUALIFIER}"],  # a floor, or Android's name for RSSI
    "user": [f"(?:user|person|surveyor|operator|participant|subject){_QUALIFIER}"],
    "phone": [f"(?:smart)?phone(?:model)?{_QUALIFIER}", f"device(?:model)?{_QUALIFIER}|model"],
    "time": ["(?:unix)?timestamp(?:ms|s|utc)?|datetime", "date|day|time(?:ms|s|utc)?|ts|epoch"],
    "scan": [f"scan{_QUALIFIER}", f"(?:fingerprint|fp|sample|measurement){_QUALIFIER}"],
    "file": ["file(?:name)?|path"],
    "radius": ["radius90m"],  # in a table of predictions
    "point": [f"(?:point|referencepoint|rp|location|loc|position){_QUALIFIER}"],
    "access_point": [
        "(?:ap|wifi|beacon)?(?:bssid|mac(?:addr|address)?)",
        f"(?:w?ap|accesspoint|i?beacon|transmitter|anchor|router){_QUALIFIER}|(?:device)?address",
        "e?ssid|uuid",
    ],
    "rssi": [
        "(?:wifi|ble)?(?:rssi?|signal(?:strength|level)?|strength)(?:value)?(?:dbm?)?|(?:level)?dbm"
    ],
}
_UNIQUE_ROLES = ("x", "y", "longitude", "latitude", "floor", "building", "rssi")
_MAC_PATTERN = re.compile(
    r"(?<![0-9a-f])(?:(?:[0-9a-f]{2}[:_. -]){5}[0-9a-f]{2}|(?:[0-9a-f]{4}\.){2}[0-9a-f]{4})"
    r"(?![0-9a-f])|^[0-9a-f]{12}$"
)
_ACCESS_POINT_WORD = "(?:w?ap|mac|bssid|ssid|rssi?|i?beacon|ble|wifi|router|anchor|accesspoint)"
_ACCESS_POINT_PATTERN = re.compile(
    rf"{_ACCESS_POINT_WORD}+\d+(?:rssi?)?(?:dbm)?|(?:rssi?|beacon|ap)_[a-z](?:_dbm)?"
)
# Numeric columns with these words are other measurements, even if their values are negative.
_SENSOR_PATTERN = re.compile(
    r"(?:^|_)(?:(?:mag(?:netic|netometer)?|acc(?:el|eleration|elerometer)?|gyro?(?:scope)?"
    r"|orientation|rot(?:ation)?|[mag])_?[xyz]|magnetic|azimuth|heading|yaw|pitch|roll|angle|noise"
    r"|temp|temperature|tx_?power|mean|avg|average|min|max|total|sum)(?:_|$)"
)


@dataclass(frozen=True)
class Header:
    """The headings of a table, and the column that has each role."""

    headings: tuple[str, ...]
    columns_by_role: dict[str, list[int]]  # the most specific matches of each role
    units: dict[int, str]  # of the coordinate columns that state one
    other_columns: list[int]  # those without a role, which may be access points

    @classmethod
    def parse(cls, cells: Sequence[str]) -> Header:
        """Classify the headings in `cells`."""
        headings = tuple(unicodedata.normalize("NFC", cell).strip() for cell in cells)
        matches: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        units, other_columns = dict[int, str](), list[int]()
        for column, heading in enumerate(headings):
            if match := _find_role(heading):
                role, rank, unit = match
                matches[role][rank].append(column)
                units |= {column: unit} if unit else {}
            else:
                other_columns.append(column)
        columns_by_role = {role: ranks[min(ranks)] for role, ranks in matches.items()}
        if level_columns := columns_by_role.pop("level", None):
            lacks_rssi = "access_point" in columns_by_role and "rssi" not in columns_by_role
            columns_by_role.setdefault("rssi" if lacks_rssi else "floor", level_columns)
        return cls(headings, columns_by_role, units, other_columns)

    def validate_roles(self, table_name: str) -> None:
        """Raise `InputError` if several columns have a role that only one can have."""
        for role in _UNIQUE_ROLES:
            if len(columns := self.columns_by_role.get(role, [])) > 1:
                names = " and ".join(repr(self.headings[column]) for column in columns)
                raise InputError(f"{table_name}: {names} both mean {role}; rename or delete one")

    def find_column(self, role: str) -> int | None:
        """Return the index of the column with `role`, or None."""
        return self.columns_by_role[role][0] if role in self.columns_by_role else None

    def has_roles(self, *roles: str) -> bool:
        return all(role in self.columns_by_role for role in roles)

    @property
    def has_coordinates(self) -> bool:
        return self.has_roles("x", "y") or self.has_roles("longitude", "latitude")

    @property
    def is_long(self) -> bool:
        """True if a row is one reading, with columns for the access point and its RSSI."""
        return self.has_roles("access_point", "rssi") and not self.names_access_points

    @property
    def names_access_points(self) -> bool:
        """True if several headings can only be access points."""
        return sum(map(is_access_point_name, self.headings)) > 1


def _find_role(heading: str) -> tuple[str, int, str] | None:
    """Return the role of `heading`, the rank of the pattern that matches, and the unit or ""."""
    if not heading.lower().islower() or is_access_point_name(heading):  # Roles have letters.
        return None
    *tokens, last_token = normalise_column_name(heading).split("_")
    stem = "".join(tokens)
    if not tokens and last_token[:1] in ("x", "y", "z"):  # as in "xcm"
        stem, last_token = last_token[0], last_token[1:]
    unit = next((unit for unit, names in UNIT_ALIASES.items() if last_token in names), "")
    unit = unit if last_token else ""
    for role, patterns in _ROLE_PATTERNS.items():
        has_unit = bool(unit) and role in ("x", "y", "z")
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, stem if has_unit else stem + last_token):
                return role, rank, unit if has_unit else ""
    return None


def is_access_point_name(heading: str) -> bool:
    """Return True if `heading` has a MAC address, or is a name such as WAP001 or RSSI_A."""
    name = normalise_column_name(heading)
    return bool(
        _MAC_PATTERN.search(heading.lower())
        or _ACCESS_POINT_PATTERN.fullmatch(name.replace("_", ""))
        or _ACCESS_POINT_PATTERN.fullmatch(name)
    )


def is_sensor_name(heading: str) -> bool:
    """Return True if `heading` names another sensor, or a statistic of the row."""
    return _SENSOR_PATTERN.search(normalise_column_name(heading)) is not None


def normalise_access_point(name: str) -> str:
    """Return a key that is equal for all spellings of a MAC address, or of a name like WAP001.

    Any other name, such as an SSID, is its own key.
    """
    if match := _MAC_PATTERN.search(name.lower()):
        return re.sub(r"[^0-9a-f]", "", match[0])
    return _simplify_name(name) if is_access_point_name(name) else name


def _simplify_name(name: str) -> str:
    """Return `name` without case, punctuation, leading zeros or the unit. A number is kept."""
    if not any(map(str.isalpha, name)):
        return name
    tokens = re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", name.casefold())
    return "_".join(token for token in tokens if token != "dbm")


def match_access_points(expected_names: Sequence[str], actual_names: Sequence[str]) -> list[int]:
    """Return the index in `actual_names` of each of `expected_names`, or -1 if it is absent.

    Case and punctuation are ignored wherever that leaves a name unambiguous.
    """
    indices = [-1] * len(expected_names)
    for build_key in (normalise_access_point, _simplify_name):
        used_indices = set(indices)
        actual_keys = {
            index: build_key(name)
            for index, name in enumerate(actual_names)
            if index not in used_indices
            and (build_key is normalise_access_point or not _MAC_PATTERN.search(name.lower()))
        }
        expected_keys = {
            index: build_key(name)
            for index, name in enumerate(expected_names)
            if indices[index] < 0
        }
        key_counts = Counter([*actual_keys.values(), *expected_keys.values()])
        index_by_key = {key: index for index, key in actual_keys.items() if key_counts[key] == 2}
        for index, key in expected_keys.items():
            indices[index] = index_by_key.get(key, -1)
    return indices
