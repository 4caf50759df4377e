"""Mistakes that the user can mend, and the wording that they share."""

import os
import shlex
import subprocess
from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError


class UserError(ValueError):
    """Its message names the cause and the mend. Commands print it and exit with 2."""


def listed(values: Iterable[object], most: int = 12) -> str:
    """The first few values, quoted, and a count of the rest."""
    texts = [repr(str(value)) for value in values]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(word: object) -> str:
    """As this system's shell needs it, for a command in a message."""
    return subprocess.list2cmdline([str(word)]) if os.name == "nt" else shlex.quote(str(word))


def first_line(error: Exception) -> str:
    """As a sentence, which another can follow."""
    line = str(error).strip().partition("\n")[0]
    return f"{line}." if line[-1:].isalnum() or line.endswith(")") else line


def unknown(kind: str, name: str, choices: Iterable[str]) -> UserError:
    choices = list(choices)
    close = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return UserError(f"There is no {kind} {name!r}.{hint} Choose from {listed(choices, 30)}.")


def explain(error: Exception) -> str:
    """One message for a user, whatever stopped the work."""
    if isinstance(error, ValidationError):
        return " ".join(
            f"Setting {'.'.join(map(str, fault['loc']))} = {fault['input']!r}: {fault['msg']}."
            if fault["loc"] and fault["type"] != "missing"
            else f"{fault['msg'].removeprefix('Value error, ')} {'.'.join(map(str, fault['loc']))}".strip()
            for fault in error.errors()
        )
    if isinstance(error, MemoryError):
        return "The memory ran out. Use a sample of the data, or smaller settings."
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror or error}{place}. Check the path and the free space, then try again."
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
