"""Recognition of the floor that a plan's file name, or a GeoJSON property, refers to."""

import re
from collections.abc import Mapping

from indoorlab.traces.io.floor_levels import parse_floor_level

_GROUND_FLOOR_WORDS = {"g", "gf", "ground"}
_LABEL_PATTERN = re.compile(r"[fb]\d+|\d+[fb]")
# A number of up to two digits, after the word "floor" or "level" if there is one.
_NUMBER_PATTERNS = (
    re.compile(r"(?:floor|level|lvl)[ _]*(-{0,2})(\d{1,2})(?!\d)"),
    re.compile(r"(-{0,2})(?<!\d)(\d{1,2})(?!\d)"),
)


def parse_plan_levels(name: str, levels_by_name: Mapping[str, int]) -> set[int]:
    """Return the levels that `name` can mean, which are none if it names no floor.

    The hyphen of "floor-1" may be a minus sign, so that name has two levels.

    Args:
        name: A file name without its suffix, or a floor's name.
        levels_by_name: The level of each floor that the survey or the user names.
    """
    text = name.casefold().replace("\N{MINUS SIGN}", "-")
    known_levels = {key.casefold(): level for key, level in levels_by_name.items()}
    if text in known_levels:
        return {known_levels[text]}
    words = re.findall(r"[^\W_]+", text)
    for word in words:
        if word in known_levels and not word.isdigit():
            return {known_levels[word]}
        if _LABEL_PATTERN.fullmatch(word):
            return {parse_floor_level(word)}
    if _GROUND_FLOOR_WORDS.intersection(words):
        return {0}
    if not (match := _NUMBER_PATTERNS[0].search(text) or _NUMBER_PATTERNS[1].search(text)):
        return set()
    number = int(match[2])
    if "basement" in text:
        return {-number}
    positive_level = known_levels.get(f"f{number}", known_levels.get(f"{number}f", number))
    if not match[1]:
        return {positive_level}
    follows_word = text[: match.start(1)][-1:].isalnum()
    return {positive_level, -number} if match[1] == "-" and follows_word else {-number}
