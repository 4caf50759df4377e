"""Which level of nested folders holds the grades. The outer ones can be folds, sizes, sites or patients."""

from collections import Counter
from collections.abc import Collection, Sequence

from cpl_core.common.errors import UserError, listed
from cpl_core.data.splits import PART_NAMES
from cpl_core.data.tables.formats.headers import is_number
from cpl_core.data.tables.names import name_key
from cpl_core.settings import DataSpec

# The names of an image's folders, from the outermost, and then its own.
Route = tuple[str, ...]


class WhichFolders(UserError):
    """Several levels could be the grades. The Train page catches this and asks."""

    def __init__(self, levels: list[list[str]]) -> None:
        super().__init__(levels)
        self.levels = levels

    def __str__(self) -> str:
        return (
            f"The grades could be the folders {', or within them '.join(listed(names, 6) for names in self.levels)}. "
            "List the right ones, from lowest to highest, with --classes a,b,c."
        )


def is_part(folder: str) -> bool:
    return folder.casefold() in PART_NAMES


def check_one_data_set(routes: Collection[Route], has_class_folders: bool) -> None:
    """Folders that each hold a split are versions of a data set, such as its sizes or its folds."""
    versions = {route[0] for route in routes if any(map(is_part, route[1 : -1 - has_class_folders]))}
    if len(versions) > 1:
        raise _several_sets(versions, "their own train, val or test folders")


def _several_sets(names: Collection[str], evidence: str) -> UserError:
    return UserError(
        f"The folders {listed(sorted(names))} seem to be data sets and not grades, since they hold {evidence}. "
        "Give one of these folders as the data."
    )


def _recurs(routes: Collection[Route], depth: int) -> bool:
    """Whether most images lie, at this depth, in folders whose few names recur from one outer folder to the next."""
    routes_below = [route for route in routes if len(route) > depth + 1]
    outer_counts = Counter(name for _, name in {(route[0], route[depth]) for route in routes_below})
    names = {name for name, count in outer_counts.items() if count > 1 and not is_part(name)}
    return len(names) > 1 and 2 * sum(route[depth] in names for route in routes_below) > len(routes)


def grade_depth(routes: Collection[Route], spec: DataSpec, no_grade: Sequence[str]) -> int:
    """The grades' place in each route. Where several levels could be meant, the `spec` must tell."""
    depths = [0, *(depth for depth in range(1, max(map(len, routes)) - 1) if _recurs(routes, depth))]
    if len(depths) == 1:
        return 0
    known, gone = set(map(name_key, spec.classes or ())), set(map(name_key, no_grade))
    levels = [sorted({route[depth] for route in routes if len(route) > depth + 1}) for depth in depths]
    levels = [[name for name in names if name_key(name) not in gone] for names in levels]
    if spec.bins is None:
        keys = [set(map(name_key, names)) for names in levels]
        fits = [own == known if known in keys else own <= known for own in keys]
    else:
        fits = [all(map(is_number, names)) for names in levels]
    if not any(fits) or (spec.bins is not None and sum(fits) > 1):
        raise WhichFolders(levels)
    depth = depths[fits.index(True)]
    if depth and 2 * len({route[depth:] for route in routes}) <= len(routes):
        raise _several_sets(levels[0], "files of the same names")
    return depth
