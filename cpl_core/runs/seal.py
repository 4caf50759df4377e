"""The digests of a kept winner's files, by which it is known to be whole."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from cpl_core.runs import schema
from cpl_core.runs.files import write_bytes


class Seal(BaseModel):
    # SHA-256, by each file's path within the folder.
    digests: dict[str, str]
    # Whether the calibration is from the user's own samples, so that no comparison can make it again.
    is_recalibrated: bool = False

    def holds(self, folder: Path, name: str) -> bool:
        with suppress(OSError):
            return _digest(folder / name) == self.digests.get(name)
        return False

    def write(self, folder: Path) -> None:
        write_bytes(folder / schema.SEAL, self.model_dump_json(indent=1).encode())


def _digest(file: Path) -> str:
    if file.suffix in (".json", ".txt"):
        # Git changes the line ends of a text file on Windows.
        return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def seal_of(folder: Path, names: Iterable[str]) -> Seal:
    return Seal(digests={name: _digest(folder / name) for name in names})


def read_seal(folder: Path) -> Seal | None:
    """None where it is missing or damaged."""
    with suppress(OSError, ValueError):
        return Seal.model_validate_json((folder / schema.SEAL).read_bytes())
    return None


def damaged_file(folder: Path) -> Path | None:
    """The first that is not as it was kept. The description in words decides no grade, and may be edited."""
    if (seal := read_seal(folder)) is None:
        return folder / schema.SEAL
    names = (name for name in seal.digests if name != schema.WINNER_MARK)
    return next((folder / name for name in names if not seal.holds(folder, name)), None)


def seal_own_calibration(folder: Path) -> None:
    if seal := read_seal(folder):
        digests = seal.digests | seal_of(folder, [schema.CALIBRATION]).digests
        Seal(digests=digests, is_recalibrated=True).write(folder)
