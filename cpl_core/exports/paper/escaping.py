"""Any text as LaTeX that pdflatex compiles with no package, and that runs no command of the text's."""

import re
import unicodedata
from itertools import groupby

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "  # noqa: SIM905
        "varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(),
        strict=True,
    )
)
_MATHS = _GREEK | {"±": "pm", "≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "×": "times", "÷": "div"}
_MATHS |= {"→": "rightarrow", "←": "leftarrow", "∞": "infty", "µ": "mu", "·": "cdot"}
_NAMED = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar", "…": "dots"}
_NAMED |= {"<": "textless", ">": "textgreater", "–": "textendash", "—": "textemdash", "§": "S", "£": "pounds"}
_NAMED |= {
    "ß": "ss",
    "æ": "ae",
    "Æ": "AE",
    "œ": "oe",
    "Œ": "OE",
    "ø": "o",
    "Ø": "O",
    "ł": "l",
    "Ł": "L",
    "ı": "i",
}
_NAMED |= {"€": "texteuro", "°": "textdegree"}
_LETTERS = (
    {letter: rf"$\{name}$" for letter, name in _MATHS.items()}
    | {letter: rf"\{name}{{}}" for letter, name in _NAMED.items()}
    | {letter: f"\\{letter}" for letter in "&%$#_{}"}
    # After the end of a table's row, [ and * would be read as its options. ` would join a ! or a ? before it.
    | {letter: f"{{{letter}}}" for letter in "[]*`"}
    | {"−": "$-$", '"': "''", "“": "``", "”": "''", "‘": "{`}", "’": "'", "²": "$^2$", "³": "$^3$"}
)
# By the mark that Unicode puts after a letter.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


def _letter(letter: str) -> str | None:
    """None where LaTeX's own fonts lack it."""
    if letter in _LETTERS or letter.isascii():
        return _LETTERS.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return None


def _by_engine(letters: str) -> str:
    """XeLaTeX and LuaLaTeX get the letters themselves, and pdflatex their numbers in Unicode."""
    numbers = " ".join(f"U+{ord(letter):04X}" for letter in letters)
    return rf"\ifdefined\Umathchar{{{letters}}}\else{{[{numbers}]}}\fi{{}}"


def escaped(text: object) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in str(text))
    printable = re.sub(r'(?<!\S)"', "“", printable)
    pieces = groupby(unicodedata.normalize("NFC", printable), lambda letter: _letter(letter) is not None)
    written = "".join(
        "".join(str(_letter(letter)) for letter in letters) if is_known else _by_engine("".join(letters))
        for is_known, letters in pieces
    )
    # Two hyphens would become a dash.
    return re.sub("-(?=-)", "-{}", written)
