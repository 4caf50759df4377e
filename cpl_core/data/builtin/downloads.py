"""Where a published set lies, and fetching one that has a public address."""

from pathlib import Path

import pooch

from cpl_core.common.errors import UserError
from cpl_core.common.locations import datasets_folder
from cpl_core.settings import DataSpec


def root_of(spec: DataSpec) -> Path:
    return Path(spec.root).expanduser() if spec.root else datasets_folder() / str(spec.source)


def download(url: str, md5: str, target: Path, processor: pooch.Untar | None = None) -> None:
    """Nothing is fetched if the file is there with the right checksum."""
    try:
        pooch.retrieve(url, f"md5:{md5}", target.name, target.parent, processor=processor)
    except (OSError, ValueError) as error:
        raise UserError(
            f"{url} could not be downloaded intact ({error}). Fetch it yourself and save it as {target}, "
            "or name its folder with --root."
        ) from error
