"""The order of names, where their numbers or their container leave no doubt."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

# A hyphen is a minus sign only where no word or number runs into it: "(-5, 0]" but not "10-20" or "grade-1".
# Likewise for a point: ".5" but not "No.5".
NUMBER = re.compile(r"(?:(?<![^\W_])-)?(?:\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|(?<![\w.])\.\d+)")
_DECIMAL_COMMA = re.compile(r"(?:(?<=\d)|^),(?=\d{1,2}(?!\d))|(?<=\b0),(?=\d)")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3}(?!\d))")
_DOTTED_THOUSANDS = re.compile(r"(?<=\d)(?<!\b0)\.(?=\d{3}(?!\d))")
_RANGE_LINK = re.compile(r"[^\d/+^:]*?(?:[-–—~,;…<≤]|\.\.|\b(?:to|and|bis|à|a)\b)[^\d/+^:]*", re.IGNORECASE)
_MAGNITUDE = re.compile(r"(?<=\d)\s?(k|m|mn|mio|b|bn|thousand|million|billion)\b", re.IGNORECASE)
_UNIT = re.compile(
    r"\d+\s?(sec|second|min|minute|h|hour|day|week|month|year|[mck]?m|[mk]?g)s?\b", re.IGNORECASE
)
_END = r"\s*([+\-−]?(?:inf|∞|\d*\.?\d+(?:e[+-]?\d+)?))\s*"
# As R and pandas write one. Its comma is never one between thousands.
_INTERVAL = re.compile(rf"(\D*[(\[\]]){_END}[,;]{_END}([)\[\]]\D*)", re.IGNORECASE)


def is_alphabetical(names: Sequence[str]) -> bool:
    """As Python sorts them, or a locale that heeds neither letter case nor signs."""
    folded = [name.casefold() for name in names]
    letters = ["".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))) for name in folded]
    return any(keys == sorted(keys) for keys in (list(names), folded, letters))


def stored_order(names: Sequence[str], is_declared: bool = False) -> tuple[str, ...]:
    """Of names in the order of a container's codes. Empty where only the alphabet speaks for that order.

    An order that `is_declared` as one may agree with the alphabet, and two classes are neighbours either way.
    """
    if not is_alphabetical(names):
        return tuple(names)
    return tuple(order_by_numbers(names) or (names if is_declared or len(names) == 2 else ()))


def order_by_numbers(names: Sequence[str]) -> list[str] | None:
    """The names in the order of the numbers that they carry, or None where that is no sure guide."""
    texts = [_SPACED_THOUSANDS.sub("", name.replace("−", "-")) for name in names]
    decimals = [text if text[:1] in "([" else _DECIMAL_COMMA.sub(".", text) for text in texts]
    # 1.250 and 1,250 can each be read in two ways, which must agree.
    readings = [decimals, [_DOTTED_THOUSANDS.sub("", text) for text in decimals]]
    if decimals != texts:
        readings.append([re.sub(r"(?<=\d),(?=\d)", ".", text) for text in decimals])
    first, *others = (_places(names, reading) for reading in readings)
    return [names[place] for place in first] if first and all(first == other for other in others) else None


def _interval(name: str) -> tuple[str, tuple[float, ...]] | None:
    """Its wording around two plain numbers, and its ends."""
    if not (found := _INTERVAL.fullmatch(name)):
        return None
    low, high = (float(end.replace("−", "-").replace("∞", "inf")) for end in found.group(2, 3))
    return (f"{found[1]}0, 1{found[4]}", (low, high)) if low <= high else None


def _places(names: Sequence[str], texts: list[str]) -> list[int] | None:
    """`texts` are one reading of the `names`."""
    read = [_interval(name) or (text, _numbers(text)) for name, text in zip(names, texts, strict=True)]
    texts, keys = [text for text, _ in read], [key for _, key in read]
    if not all(keys) or len(set(keys)) < len(keys):
        return None
    places = sorted(range(len(texts)), key=keys.__getitem__)
    texts, keys = [texts[place] for place in places], [keys[place] for place in places]
    is_sure = _is_indexed(texts, keys) or (
        _is_one_scale(texts) and (_one_varies(texts, keys) or _are_ranges(texts, keys))
    )
    return places if is_sure else None


def _numbers(text: str) -> tuple[float, ...]:
    with suppress(ValueError):
        if any(map(str.isdigit, text)):
            return (float(text),)
    return tuple(float(number.replace(",", "")) for number in NUMBER.findall(text))


def _is_indexed(texts: list[str], keys: list[tuple[float, ...]]) -> bool:
    """A running index in front of any words: "1 poor", "2 fair". But not "1 year", "2 months"."""
    units = {found[1].lower() for text in texts if (found := _UNIT.match(text))}
    has_words = all(re.match(r"\d+(?:\W*[^\W\d]|\W*$)", text) for text in texts)
    return has_words and len(units) < 2 and all(high[0] - low[0] == 1 for low, high in pairwise(keys))


def _is_one_scale(texts: list[str]) -> bool:
    """Not so "6 months" and "2 years", nor "500" and "1k"."""
    texts = [re.sub(r"(?<=\d)e[+-]?\d+$", "", text) for text in texts]
    wordings = {"".join(filter(str.isalpha, text.casefold())).removesuffix("s") for text in texts} - {""}
    magnified = {len(_MAGNITUDE.findall(text)) > 0 for text in texts}
    return len(wordings) <= 1 and len(magnified) == 1


def _one_varies(texts: list[str], keys: list[tuple[float, ...]]) -> bool:
    """As in "grade 2" or "2 of 5". A denominator or a power can turn the order round."""
    if len(set(map(len, keys))) > 1:
        return False
    varying = [place for place, column in enumerate(zip(*keys, strict=True)) if len(set(column)) > 1]
    return varying == [0] or (len(varying) <= 1 and not any(re.search(r"[/^:]|\de", text) for text in texts))


def _are_ranges(texts: list[str], keys: list[tuple[float, ...]]) -> bool:
    """Ranges that do not overlap, and single numbers between or around them."""
    for text, key in zip(texts, keys, strict=True):
        link = NUMBER.split(text)[1]
        if len(key) > 2 or (len(key) == 2 and not (key[0] <= key[1] and _RANGE_LINK.fullmatch(link))):
            return False
    return all(low[-1] <= high[0] for low, high in pairwise(keys))
