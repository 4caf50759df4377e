"""Images on disk whose grade is in their path: a sub-folder a class or a part of the name, perhaps under train/."""

import re
from itertools import filterfalse
from pathlib import Path

import numpy as np
import pandas as pd

from cpl_core.common.errors import UserError, listed
from cpl_core.data.images.files import USUAL_SUFFIXES, ImageFiles
from cpl_core.data.images.finding import DICOM_ADVICE, is_image, lacks_reader, leave_out_files, list_files
from cpl_core.data.images.nesting import Route, check_one_data_set, grade_depth, is_part
from cpl_core.data.samples import Samples
from cpl_core.data.splits import PART_NAMES, TRAIN
from cpl_core.data.tables.markers import is_marked, read_markers
from cpl_core.settings import DataSpec


def _images_among(files: list[Path], folder: Path, notes: list[str], advice: str) -> list[Path]:
    pictures, others = list(filter(is_image, files)), list(filterfalse(is_image, files))
    images, unread = list(filterfalse(lacks_reader, pictures)), list(filter(lacks_reader, pictures))
    if not images:
        advice = DICOM_ADVICE if unread else advice
        raise UserError(f"There is no image in {folder} that can be read. {advice}")
    leave_out_files(unread, folder, notes, "DICOM file", "", DICOM_ADVICE)
    leave_out_files(others, folder, notes, "file", "that is hidden or no image")
    return images


def read_loose_images(source: Path) -> Samples:
    """One image, or all below a folder, with no labels."""
    base, files = (source, list_files(source)) if source.is_dir() else (source.parent, [source])
    advice, notes = f"Images end in {', '.join(USUAL_SUFFIXES)}.", list[str]()
    paths = _images_among(files, source, notes, advice) if source.is_dir() else files
    images, _ = ImageFiles.scan(paths, notes)
    ids = pd.Series([path.relative_to(base).as_posix() for path in images.paths])
    return Samples(source.resolve().name, images, ids, None, notes=notes, found=len(files))


def _unwrapped(routes: list[Route]) -> list[Route]:
    """Without the folders that unpacking an archive puts around everything, or around a part, as in train/train/."""
    while (
        len({route[0] for route in routes}) == 1 and max(map(len, routes)) > 2 and not is_part(routes[0][0])
    ):
        routes = [route[1:] for route in routes]
    is_doubled = [len(route) > 2 and route[0] == route[1] and is_part(route[0]) for route in routes]
    return [route[1:] if doubled else route for route, doubled in zip(routes, is_doubled, strict=True)]


def _grade_pattern(text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise UserError(f"--label-pattern is no regular expression: {error}.") from error
    if not pattern.groups:
        raise UserError(r"--label-pattern needs brackets around the grade, as in ^(\d+)_ for 30_1_17.png.")
    return pattern


def read_class_folders(folder: Path, spec: DataSpec) -> Samples:
    """With a `label_pattern` in the spec, the grade is its first group in each file's name."""
    pattern, files = _grade_pattern(spec.label_pattern) if spec.label_pattern else None, list_files(folder)
    advice, left_out = "Give a folder with one sub-folder of images for each class.", list[str]()
    paths = _images_among(files, folder, left_out, advice)
    steps = dict(zip(paths, _unwrapped([path.relative_to(folder).parts for path in paths]), strict=True))
    tops = {route[0].casefold() for route in steps.values() if len(route) > 1}
    has_split, strays = bool(tops & PART_NAMES.keys()), tops - PART_NAMES.keys()
    if has_split and strays and TRAIN not in map(PART_NAMES.get, tops):
        raise UserError(
            f"Beside the val or test folder lies {listed(strays)}, but no train folder. Move them into one."
        )
    if not has_split:
        check_one_data_set(steps.values(), has_class_folders=not pattern)
    no_grade = read_markers(spec.missing, ())[1]
    routes = [route[has_split:] for route in steps.values() if not has_split or is_part(route[0])]
    depth = has_split + (0 if pattern else grade_depth(routes, spec, no_grade))

    def grade_of(path: Path) -> str | None:
        if pattern:
            return (found[1] or None) if (found := pattern.search(path.name)) else None
        return steps[path][depth] if len(steps[path]) > 1 + depth else None

    grades = pd.Series({path: grade_of(path) for path in paths}, dtype="str")
    if grades.isna().all():
        raise UserError(
            f"--label-pattern fits no file's name, such as {listed((path.name for path in paths), 3)}."
            if pattern
            else f"The images in {folder} are in no class folders. Sort them into one sub-folder a class, give a table "
            "of their grades with --images and --image-column, or take the grade from their names with --label-pattern."
        )
    unusable = {
        "outside the train, val and test folders": [
            has_split and not is_part(top) for top, *_ in steps.values()
        ],
        "whose name does not fit --label-pattern" if pattern else "outside the class folders": grades.isna(),
        "whose grade is --missing": is_marked(grades, no_grade),
    }
    kept = np.ones(len(paths), bool)
    for reason, mask in unusable.items():
        leave_out_files(list(grades.index[kept & np.asarray(mask)]), folder, left_out, "image", reason)
        kept &= ~np.asarray(mask)
    if not kept.any():
        raise UserError(f"No image is left. {' '.join(left_out)}")
    notes: list[str] = []
    images, readable = ImageFiles.scan(list(grades.index[kept]), notes)
    places = [steps[path] for path in images.paths]
    if depth > has_split:
        notes.append(
            f"The folders {listed(sorted({route[has_split] for route in places}), 6)} play no part in the split. "
            "To keep each in one set, give a table of the images with --group."
        )
    return Samples(
        name=folder.resolve().name,
        inputs=images,
        ids=pd.Series(["/".join(route) for route in places]),
        grades=grades[kept][readable].reset_index(drop=True),
        parts=np.array([PART_NAMES[route[0].casefold()] for route in places]) if has_split else None,
        notes=notes + left_out,
        found=len(files),
    )
