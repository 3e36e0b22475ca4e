"""Users' text in figures: fonts that have its characters, and labels that fit their space."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

FAMILY = "DejaVu Sans"  # comes with matplotlib, so figures look alike everywhere
SMALL = 7  # points: names, notes and legends


class Fonts(NamedTuple):
    families: list[str]
    missing: set[str]  # characters that no installed font has


def fonts_for(texts: Iterable[str]) -> Fonts:
    missing = {c for text in texts for c in _one_line(text) if not c.isascii()}
    families = [FAMILY]
    upright = [
        entry
        for entry in font_manager.fontManager.ttflist
        if entry.style == "normal" and not entry.name.replace(" ", "").startswith("LastResort")
    ]
    tried = set()
    for entry in sorted(upright, key=lambda e: (e.name != FAMILY, e.weight != 400, e.name)):
        if not missing:
            break
        if entry.name in tried:
            continue
        tried.add(entry.name)
        try:
            font = FT2Font(entry.fname)
        except (OSError, RuntimeError):  # removed since matplotlib listed it, or damaged
            continue
        found = {c for c in missing if font.scalable and font.get_char_index(ord(c))}
        missing -= found
        if found and entry.name != FAMILY:
            families.append(entry.name)
    # The generic name tells a browser what to use for an SVG when it has none of the others.
    return Fonts(families + ["sans-serif"] * bool(missing), missing)


def characters_in(figure: Figure) -> set[str]:
    return {character for text in figure.findobj(Text) for character in text.get_text()}


def width(text: str, size: float = SMALL) -> float:
    """In inches, from classes of character: laying the text out would cost as much as drawing."""
    return sum(map(_ems, text)) * size / 72


def fitted(text: str, inches: float, size: float = SMALL) -> str:
    """One line that fits. The middle goes, since long names tend to differ at their ends."""
    text = _one_line(text)
    if width(text, size) <= inches:
        return text
    for kept in range(min(len(text) - 1, 200), 1, -1):
        short = f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"
        if width(short, size) <= inches:
            return short
    return "…"


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _ems(character: str) -> float:
    if character in "MWmw@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in "ijlftrI.,:;'|()[]/- ":
        return 0.36
    return 0.84 if character in "+<>=#&~^" else 0.72 if character.isupper() else 0.63
