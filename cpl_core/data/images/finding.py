"""Finding image files: all below a folder, or those that a table names."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qs, unquote

from cpl_core.common.errors import UserError, listed
from cpl_core.data.images.dicom import is_dicom
from cpl_core.data.images.files import DICOM_SUFFIXES, IMAGE_SUFFIXES
from cpl_core.data.ledger import leave_out
from cpl_core.data.tables.names import plain

DICOM_ADVICE = "DICOM needs the dicom extra: pip install pydicom python-gdcm"
# Label Studio puts eight random digits before the name of an uploaded file.
_UPLOADED = re.compile(r"(?:^|/)upload/\d+/[0-9a-f]{8}-([^/]+)$")
_CLUTTER = (".ds_store", "thumbs.db", "desktop.ini", "__macosx")


def is_clutter(name: str) -> bool:
    """What an operating system leaves in a folder by itself."""
    return name.lower() in _CLUTTER or name.startswith("._")


def list_files(folder: Path) -> list[Path]:
    """Every file below `folder`, in an order that is the same on every system. A hidden folder counts as one."""
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}. Check the path.")
    found, seen, pending = [], {folder.resolve()}, [folder]
    while pending:
        for path in sorted(pending.pop().iterdir(), key=Path.is_symlink):
            if is_clutter(path.name):
                continue
            # A linked folder is followed, but only once, since links can form a loop.
            if path.is_dir() and not path.name.startswith(".") and path.resolve() not in seen:
                seen.add(path.resolve())
                pending.append(path)
            else:
                found.append(path)
    return sorted(found, key=lambda path: unicodedata.normalize("NFC", path.as_posix()))


def _is_scan(path: Path) -> bool:
    """Scanners and discs give a DICOM file no ending, or a number as one. DICOMDIR only lists them."""
    if path.suffix.lower() in DICOM_SUFFIXES:
        return True
    if (
        not re.fullmatch(r"(\.\d+|\.ima)?", path.suffix.lower())
        or path.name.upper() == "DICOMDIR"
        or not path.is_file()
    ):
        return False
    with suppress(OSError), path.open("rb") as file:
        return is_dicom(file)
    return False


def is_image(path: Path) -> bool:
    return not path.name.startswith(".") and (path.suffix.lower() in IMAGE_SUFFIXES or _is_scan(path))


def lacks_reader(path: Path) -> bool:
    return _is_scan(path) and find_spec("pydicom") is None


def list_images(folder: Path) -> list[Path]:
    return list(filter(is_image, list_files(folder)))


def leave_out_files(
    paths: list[Path], folder: Path, notes: list[str], noun: str, reason: str, advice: str = ""
) -> None:
    leave_out(notes, [path.relative_to(folder).as_posix() for path in paths], noun, reason, advice)


def _as_uploaded(name: str) -> str:
    """As a web server stores it, without spaces or signs."""
    return "upload:" + re.sub(r"[^-\w.]", "", plain(name).casefold().replace(" ", "_"))


def _keys(name: str) -> list[str]:
    """What a file that `name` means could be listed under, from the most telling. It may be a path or an address."""
    address, _, query = name.partition("?")
    # Label Studio serves a local file at ?d=PATH.
    served = parse_qs(query.replace("+", "%2B")).get("d", [unquote(address)])[0]
    routes = [plain(path).replace("\\", "/").casefold().split("/") for path in (name, served)]
    tails = [steps[start:] for steps in routes for start in range(len(steps))]
    keys = ["/".join(tail) for tail in sorted(tails, key=len, reverse=True)]
    return [*keys, _as_uploaded(upload[1])] if (upload := _UPLOADED.search(served)) else keys


def find_named_images(folder: Path, names: list[str]) -> list[Path | None]:
    """The file that each name means. A name may leave out the extension and folders, or add folders above."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for path in list_images(folder):
        relative = path.relative_to(folder)
        for key in {relative.as_posix(), relative.with_suffix("").as_posix(), path.name, path.stem}:
            by_name[plain(key).casefold()].append(path)
        by_name[_as_uploaded(path.name)].append(path)
    paths: list[Path | None] = []
    for name in names:
        matches = next((by_name[key] for key in _keys(name) if key in by_name), [])
        if len(matches) > 1:
            choices = listed(path.relative_to(folder).as_posix() for path in matches)
            raise UserError(
                f"The name {name!r} fits {choices}. Write the whole name, or give their folder with --images."
            )
        paths.append(matches[0] if matches else None)
    return paths
