"""Sorting runs by their data, and into the rows of a table."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from cpl_core.methods.catalog import method_rank
from cpl_core.runs.private_paths import file_name
from cpl_core.runs.reader import Run

DEFAULT_CONTROL = "upl-euclidean"
# Runs that differ only in these are repeats of one experiment.
_REPEATS = ("seed", "fold")
# The choice of a version of code or weights has no name, so no option of a user's can take its place.
VERSION = ""


def data_key(run: Run) -> str:
    """Equal for runs on the same data. A published set's folds or categories each have their own fingerprint."""
    data = run.info.data
    in_pieces = "category" in data.spec or ("fold" in data.spec and "folds" not in data.spec)
    return data.name if in_pieces else f"{data.name}:{data.split_key}"


def by_data_set(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """The finished runs, by what they were trained on. Different data under one name is kept apart, and says how."""
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.progress.status == "finished":
            groups[data_key(run)].append(run)
    firsts, named = [group[0] for group in groups.values()], {}
    for first, group in zip(firsts, groups.values(), strict=True):
        name = first.info.data.name
        namesakes = [other for other in firsts if other.info.data.name == name]
        named[name if len(namesakes) == 1 else f"{name} ({_telling_apart(first, namesakes)})"] = group
    return named


def _telling_apart(run: Run, namesakes: Sequence[Run]) -> str:
    """The first description that no other has: how it was read, its size and file, or where its runs lie."""

    def reading(run: Run, paths: bool) -> str:
        spec, words = run.info.data.spec, []
        for option in dict.fromkeys(option for other in namesakes for option in other.info.data.spec):
            differs = any(other.info.data.spec.get(option) != spec.get(option) for other in namesakes)
            if differs and option in spec and (paths or option != "source"):
                value = ",".join(map(str, spec[option])) if isinstance(spec[option], list) else spec[option]
                words.append(f"{option.replace('_', ' ')} {value if paths else file_name(value)}")
        return ", ".join(words) or "no options"

    is_one_file = len({other.info.data.fingerprint for other in namesakes}) == 1
    ways: list[Callable[[Run], str]] = [
        lambda run: reading(run, paths=False),
        lambda run: ("copies together" if run.info.data.copies else "copies apart") * is_one_file,
        lambda run: f"{sum(run.info.samples.values()):,} samples",
        lambda run: f"as trained in {run.path.parent.name}",
        lambda run: reading(run, paths=True),
    ]
    return next((way(run) for way in ways if len(set(map(way, namesakes))) == len(namesakes)), str(run.path))


def differing_choices(runs: Sequence[Run]) -> list[str]:
    """The names of the choices on which these runs differ, each among the runs that used it."""
    choices = [run.choices for run in runs]
    names = dict.fromkeys(name for chosen in choices for name in chosen)
    return [name for name in names if len({repr(chosen[name]) for chosen in choices if name in chosen}) > 1]


def code_versions(runs: Sequence[Run]) -> list[str]:
    """For each run, "" or, where one method on one backbone comes in several versions, what to call its own."""
    versions: dict[tuple[str, str], list[list[Run]]] = defaultdict(list)
    for run in runs:
        known = versions[run.info.method, file_name(str(run.info.settings.get("backbone")))]
        alike = (kin for kin in known if all(run.identity.has_same_code(other.identity) for other in kin))
        if kin := next(alike, None):
            kin.append(run)
        else:
            known.append([run])
    labels: dict[Run, str] = {}
    for known in versions.values():
        folders = [kin[0].path.parent.name for kin in known]
        for number, (folder, kin) in enumerate(zip(folders, known, strict=True), start=1):
            label = f"as in {folder}" if len(set(folders)) == len(folders) else f"version {number}"
            labels |= dict.fromkeys(kin, label if len(known) > 1 else "")
    return [labels[run] for run in runs]


def row_choices(runs: Sequence[Run]) -> list[tuple[Run, dict[str, Any]]]:
    """Each run with the choices that tell its row from others, in the table's order. For runs on one data set."""
    varying = [name for name in differing_choices(runs) if name not in _REPEATS]
    described = []
    for run, version in zip(runs, code_versions(runs), strict=True):
        chosen = run.choices
        own = {name: chosen[name] for name in varying if name in chosen}
        described.append((run, own | ({VERSION: version} if version else {})))
    return sorted(described, key=lambda pair: _row_order(*pair))


def _row_order(run: Run, choices: dict[str, Any]) -> tuple[object, ...]:
    values = [(own, "") if isinstance(own, int | float) else (0, str(own)) for own in choices.values()]
    return method_rank(run.info.method), run.info.method, values


def setting_text(choices: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value}".strip() for name, value in choices.items() if value is not None)


def left_out_notes(runs: Sequence[Run], name: Callable[[Run], object] = lambda run: run.path) -> list[str]:
    """A line for each run that no table holds, unless it is a mere copy of one that does."""
    notes = [
        f"Not in the table: {name(run)} is {run.status}. {run.progress.message}".strip()
        for run in runs
        if run.progress.status != "finished"
    ]
    for group in by_data_set(runs).values():
        counted: dict[tuple[object, ...], Run] = {}
        for run, choices in row_choices(group):
            place = (run.info.method, setting_text(choices), run.info.seed, run.choices.get("fold"))
            first = counted.setdefault(place, run)
            if first.progress.measures.get("test") != run.progress.measures.get("test"):
                notes.append(
                    f"Not in the table: {name(run)} repeats the method, settings and seed of {name(first)}."
                )
    return notes
