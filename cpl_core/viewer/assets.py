"""The viewer's built files. `make bundle` makes them from source/."""

from functools import cache
from pathlib import Path

BUNDLE = Path(__file__).with_name("bundle")
SOURCE = Path(__file__).with_name("source")


@cache
def asset(name: str) -> str:
    return (BUNDLE / name).read_text("utf-8")
