"""Fonts for users' own names, which may be in any script."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_USUAL = font_manager.findfont("DejaVu Sans")


@cache
def _installed() -> list[str]:
    """Plain sans-serif faces first. They are listed afresh, since matplotlib's own list misses new ones."""

    def oddness(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        return bool(re.search("bold|italic|oblique|light|thin|black|medium", name)), "sans" not in name, name

    return [_USUAL, *sorted(font_manager.findSystemFonts(), key=oddness)]


@cache
def _font(path: str) -> tuple[str, frozenset[int]]:
    """Its family, and the letters that it can draw."""
    with suppress(OSError, RuntimeError):
        if (font := FT2Font(path)).scalable:
            return font.family_name, frozenset(font.get_charmap())
    return "", frozenset()


@cache
def _file_for(letter: str) -> str | None:
    if ord(letter) in _font(_USUAL)[1] or letter == "\n":
        return _USUAL
    path = next((path for path in _installed() if ord(letter) in _font(path)[1]), None)
    if path and _font(path)[0] not in font_manager.get_font_names():
        font_manager.fontManager.addfont(path)
    return path


def fonts_for(words: str) -> dict[str, str]:
    """By family, the files that draw them. matplotlib's own comes first."""
    return {_font(path)[0]: path for path in (_USUAL, *map(_file_for, sorted(set(words)))) if path}


def legible(words: str) -> str:
    """With … for the letters that no font here has, which would be drawn as boxes."""
    return re.sub("\0+", "…", "".join(letter if _file_for(letter) else "\0" for letter in words))
