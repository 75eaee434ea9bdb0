"""Fallback fonts for characters that the figures' default font lacks, such as Chinese names."""

from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def apply_fallback_fonts(figure: Figure) -> list[str]:
    """Add the installed fonts that each text of `figure` needs to that text's font families.

    A character that no font has is replaced by its code point.

    Returns:
        A caption note that lists the replaced characters, or [] if there are none.
    """
    missing_characters = set[str]()
    for text in figure.findobj(Text):
        if text.get_text().isascii():
            continue
        supported_characters = _read_font_characters(
            font_manager.findfont(text.get_fontproperties())
        )
        unsupported_characters = sorted(set(text.get_text()) - supported_characters - {"\n"})
        families = {character: _find_font_family(character) for character in unsupported_characters}
        text.set_fontfamily([*text.get_fontfamily(), *{*filter(None, families.values())}])
        replacements = {
            ord(character): f"[U+{ord(character):04X}]"
            for character, family in families.items()
            if not family
        }
        text.set_text(text.get_text().translate(replacements))
        missing_characters |= set(map(chr, replacements))
    if not missing_characters:
        return []
    return [
        f"No installed font has {' '.join(sorted(missing_characters))}, so the figure shows their "
        "code points. Install one, such as Noto Sans, and draw it again."
    ]


@cache
def _read_font_characters(font_path: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, font_manager.get_font(font_path).get_charmap()))
    except OSError, RuntimeError:  # a corrupt font or a bitmap font
        return frozenset()


@cache
def _list_system_fonts() -> list[str]:
    """Scan the system's fonts, because matplotlib's cache lacks recently installed ones."""
    return sorted(
        font_manager.findSystemFonts(),
        key=lambda font_path: ("bold" in font_path.lower(), font_path),
    )


@cache
def _find_font_family(character: str) -> str:
    """Register the first scalable font that has `character`, and return its family, or ""."""
    for font_path in _list_system_fonts():
        if character in _read_font_characters(font_path):
            try:
                font_manager.fontManager.addfont(font_path)
            except NotImplementedError, RuntimeError:  # coloured emoji cannot be scaled
                continue
            return str(font_manager.get_font(font_path).family_name)
    return ""
