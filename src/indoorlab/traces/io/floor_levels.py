"""Conversion of floor names to the integer levels of the output."""

import re

from indoorlab.core.errors import InputError


def parse_floor_level(name: str, levels: dict[str, int] | None = None) -> int:
    """Return the competition's level for floor `name`: F1 or 1F is 0, and B1 or 1B is -1.

    `levels` maps floor names to levels, and takes precedence. Case is ignored.

    Raises:
        InputError: If `name` is neither in `levels` nor of one of those forms.
    """
    level_overrides = {key.upper(): level for key, level in (levels or {}).items()}
    if name.upper() in level_overrides:
        return level_overrides[name.upper()]
    if match := re.fullmatch(r"([FB])(\d+)|(\d+)([FB])", name.upper()):
        letter, floor_number = match[1] or match[4], int(match[2] or match[3])
        return floor_number - 1 if letter == "F" else -floor_number
    raise InputError(
        f"floor {name!r} has no known level; give a mapping, such as --floor {name}=0 "
        f"or `floors: {{{name}: 0}}` in the site's entry in config.yaml"
    )
