"""Images on disk: one sub-folder a class, perhaps under train/, val/ and test/."""

import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.data.dataset import Samples
from cpl_core.data.images import IMAGE_SUFFIXES, ImageFiles
from cpl_core.data.splits import PART_NAMES
from cpl_core.data.table_files import plain
from cpl_core.errors import UserError, counted, listed


def list_images(folder: Path) -> list[Path]:
    """Every visible image below `folder`, in an order that is the same on every system."""
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}. Check the path.")
    found, seen, pending = [], set(), [folder]
    while pending:
        current = pending.pop()
        # A linked folder is followed, but only once, since links can form a loop.
        if current.resolve() in seen:
            continue
        seen.add(current.resolve())
        for path in current.iterdir():
            if path.name.startswith(".") or path.name == "__MACOSX":
                continue
            if path.is_dir():
                pending.append(path)
            elif path.suffix.lower() in IMAGE_SUFFIXES:
                found.append(path)
    return sorted(found, key=lambda path: unicodedata.normalize("NFC", path.as_posix()))


def find_named_images(folder: Path, names: list[str]) -> list[Path | None]:
    """The file that each name means. A name may leave out the extension and folders, or add folders above."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for path in list_images(folder):
        relative = path.relative_to(folder)
        for key in {relative.as_posix(), relative.with_suffix("").as_posix(), path.name, path.stem}:
            by_name[plain(key).casefold()].append(path)
    paths: list[Path | None] = []
    for name in names:
        steps = name.replace("\\", "/").casefold().split("/")
        tails = ("/".join(steps[start:]) for start in range(len(steps)))
        matches = next((by_name[tail] for tail in tails if tail in by_name), [])
        if len(matches) > 1:
            choices = listed(path.relative_to(folder).as_posix() for path in matches)
            raise UserError(f"The name {name!r} fits {choices}. Write the whole name in the table.")
        paths.append(matches[0] if matches else None)
    return paths


def read_loose_images(source: Path) -> Samples:
    """One image, or all below a folder, with no labels."""
    paths = list_images(source) if source.is_dir() else [source]
    if not paths:
        raise UserError(f"There is no image in {source}. Images end in {', '.join(IMAGE_SUFFIXES[:8])}.")
    notes: list[str] = []
    images, _ = ImageFiles.scan(paths, notes)
    base = source if source.is_dir() else source.parent
    ids = pd.Series([path.relative_to(base).as_posix() for path in images.paths])
    return Samples(source.resolve().name, images, ids, None, notes=notes)


def read_class_folders(folder: Path) -> Samples:
    paths = list_images(folder)
    if not paths:
        raise UserError(
            f"There is no image in {folder}. Give a folder with one sub-folder of images for each class."
        )
    steps = {path: path.relative_to(folder).parts for path in paths}
    tops = {parts[0].casefold() for parts in steps.values() if len(parts) > 1}
    has_split = any(top in PART_NAMES for top in tops)
    if has_split and not tops <= PART_NAMES.keys():
        raise UserError(
            f"Beside the train, val and test folders lies {listed(tops - PART_NAMES.keys())}. Move it."
        )
    loose = [path for path in paths if len(steps[path]) < 2 + has_split]
    if len(loose) == len(paths):
        raise UserError(
            f"The images in {folder} are in no class folders. Sort them into one sub-folder a class, "
            "or give a table of their grades with --images and --image-column."
        )
    notes = []
    if loose:
        names = listed(path.name for path in loose)
        notes.append(f"Left out {counted(len(loose), 'image')} outside the class folders: {names}.")
    images, _ = ImageFiles.scan([path for path in paths if len(steps[path]) >= 2 + has_split], notes)
    kept = [steps[path] for path in images.paths]
    return Samples(
        name=folder.resolve().name,
        inputs=images,
        ids=pd.Series(["/".join(parts) for parts in kept]),
        grades=pd.Series([parts[has_split] for parts in kept]),
        parts=np.array([PART_NAMES[parts[0].casefold()] for parts in kept]) if has_split else None,
        notes=notes,
    )
