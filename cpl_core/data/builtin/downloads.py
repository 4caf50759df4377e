"""Where a published set lies, and fetching one that has a public address."""

from pathlib import Path

import pooch

from cpl_core.errors import UserError
from cpl_core.locations import cache_folder, datasets_folder
from cpl_core.settings import DataSpec


def root_of(spec: DataSpec) -> Path:
    if spec.root:
        return Path(spec.root).expanduser()
    root, in_cache = datasets_folder() / str(spec.source), cache_folder() / "datasets" / str(spec.source)
    return in_cache if in_cache.is_dir() and not root.exists() else root


def cache_warning(spec: DataSpec) -> list[str]:
    """A note if the set lies where release 1.0 wanted it, since a cache may be deleted."""
    if spec.root or not root_of(spec).is_relative_to(cache_folder() / "datasets"):
        return []
    return [
        f"This data lies in the cache, which may be deleted. Move {root_of(spec)} into {datasets_folder()}."
    ]


def download(url: str, md5: str, target: Path, processor: pooch.Untar | None = None) -> None:
    """Nothing is fetched if the file is there with the right checksum."""
    try:
        pooch.retrieve(url, f"md5:{md5}", target.name, target.parent, processor=processor)
    except (OSError, ValueError) as error:
        raise UserError(
            f"{url} could not be downloaded intact ({error}). Fetch it yourself and save it as {target}, "
            "or name its folder with --root."
        ) from error
