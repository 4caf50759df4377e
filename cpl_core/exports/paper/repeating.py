"""The commands that repeat a folder's results, and the versions that made them. They name no folder of the user's."""

import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from cpl_core.analysis.reports.report import Report
from cpl_core.common.version import __version__
from cpl_core.data.builtin import BUILTIN
from cpl_core.exports.arguments import option_words
from cpl_core.methods.catalog import CONSTANT, METHODS, RIVALS
from cpl_core.own_code.loading import is_reference
from cpl_core.runs.comparison import Comparison
from cpl_core.runs.private_paths import file_name
from cpl_core.runs.reader import Run, UnreadableRun
from cpl_core.runs.schema import COPIES_MARK, OwnCode, RunInfo
from cpl_core.settings import PATH_FIELDS, Settings

OUT = "repeated"
_DEFAULTS = Settings().model_dump(mode="json")
_LINE = 100
# Notes for the reader, each about some names.
_EARLIER_SPLITS = "An earlier release split {}. Data that holds copies of samples is now split otherwise."
_NO_DATA = "No file is recorded of {}. Put its path in place of each name, with the options that read it."
_NO_CODE = "No file is recorded of {}, so no command here repeats that."
_FROM_PYTHON = "Python passed {} itself. Save each in a file of its name, ending in .py."
Options = list[tuple[str, Any]]


def counted_runs(report: Report) -> dict[str, list[Run]]:
    """By data set, the runs that its table counts."""
    return {
        data: list({run.path: run for runs in scores["runs"] for run in runs}.values())
        for data, scores in report.run_scores.items()
    }


def compared_infos(comparison: Comparison, data: str) -> list[RunInfo]:
    """Only its runs to play and its winner record how a data set was read, and by which versions."""
    try:
        runs = comparison.runs(data) or list(filter(None, [comparison.best(data)]))
    except UnreadableRun:
        return []
    return [run.info for run in runs]


def every_info(report: Report) -> list[RunInfo]:
    infos = [run.info for runs in counted_runs(report).values() for run in runs]
    return infos + [
        info for own in report.compared for data in own.info.data for info in compared_infos(own, data)
    ]


def versions_in(infos: Iterable[RunInfo]) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for info in infos:
        for name, version in info.versions.items():
            found[name][version] = None
    return {name: list(versions) for name, versions in found.items()}


def versions_text(report: Report) -> str:
    """As pip reads it."""
    lines = [f"# What trained the models. cpl-explorer {__version__} made the tables and figures."]
    for name, (first, *others) in versions_in(every_info(report)).items():
        lines.append(f"{name}=={first}" + f"  # Some were trained with {' or '.join(others)}." * bool(others))
    return "\n".join([*lines, *["# No version was recorded."] * (len(lines) == 1), ""])


def _file_names(paths: Iterable[str]) -> dict[str, str]:
    """Each path's last part, with as few folders before it as tell it from another of that name."""
    # Windows' rules read both kinds of slash.
    parts = {path: [part for part in PureWindowsPath(path).parts if part.strip("./\\")] for path in paths}
    names = {}
    for path, own in parts.items():
        count = 1
        while count < len(own) and any(
            other != own and other[-count:] == own[-count:] for other in parts.values()
        ):
            count += 1
        name = "/".join(own[-count:]) or "."
        names[path] = f"./{name}" if name in BUILTIN or name.startswith(("-", "~")) else name
    return names


def _paths_in(spec: Mapping[str, Any]) -> dict[str, str]:
    named = {name: spec[name] for name in PATH_FIELDS if spec.get(name)}
    return {name: path for name, path in named.items() if not (name == "source" and path in BUILTIN)}


class _Script:
    """Gathers the commands, and what the reader must supply for them."""

    def __init__(self, infos: Sequence[RunInfo]) -> None:
        self._files = _file_names(path for info in infos for path in _paths_in(info.data.spec).values())
        self.commands: list[list[list[str]]] = []
        self.needed: dict[str, None] = {}
        self.notes: dict[str, list[str]] = defaultdict(list)

    def _need(self, name: str) -> str:
        self.needed[name] = None
        return name

    def _data(self, info: RunInfo | None, name: str) -> tuple[str, dict[str, Any]]:
        """The source, and the options that read it."""
        spec = dict(info.data.spec) if info else {}
        if not info or info.data.in_memory or not spec.get("source"):
            self.notes[_NO_DATA].append(name)
            return name, {key: value for key, value in spec.items() if key not in PATH_FIELDS}
        spec |= {key: self._need(self._files[path]) for key, path in _paths_in(spec).items()}
        return spec.pop("source"), spec

    def _code(self, code: OwnCode | None, name: str) -> str:
        """A method's or a backbone's name on a command line."""
        if code and is_reference(code.origin):
            file, _, inside = code.origin.rpartition(":")
            return f"{self._need(PureWindowsPath(file).name)}:{inside}"
        if code and ":" not in code.origin:
            self.notes[_FROM_PYTHON].append(code.origin)
            return f"{code.origin}.py:{code.origin}"
        return name

    def _settings(self, settings: Mapping[str, Any], info: RunInfo | None) -> Options:
        chosen = {name: value for name, value in settings.items() if name in _DEFAULTS and value is not None}
        for name in chosen.keys() & {"backbone", "weights"}:
            if (short := file_name(chosen[name])) != chosen[name]:
                chosen[name] = "local-dir:" * chosen[name].startswith("local-dir:") + self._need(short)
        if info and info.own_backbone:
            chosen["backbone"] = self._code(info.own_backbone, chosen.get("backbone", ""))
        own = {name: value for name, value in settings.items() if name not in _DEFAULTS}
        return [*chosen.items(), *[("set", own)] * bool(own)]

    def _add(self, command: str, sources: Sequence[str], options: Options) -> None:
        words = [
            option_words(name, tuple(value) if isinstance(value, list) else value) for name, value in options
        ]
        self.commands.append([["cpl", command, *sources], *words])

    def add_runs(self, name: str, runs: Sequence[Run]) -> None:
        """One command for all the methods, seeds and folds that share their settings."""
        alike: dict[str, list[RunInfo]] = defaultdict(list)
        for info in (run.info for run in runs):
            if info.kind:
                spec = info.data.spec | ({"fold": None} if info.data.spec.get("folds") else {})
                alike[repr((spec, info.settings))].append(info)
            else:
                self.notes[_NO_CODE].append(f"the training loop of {info.method}")
        for infos in alike.values():
            if infos[0].data.has_groups is None:
                self.notes[_EARLIER_SPLITS].append(name)
            source, reading = self._data(infos[0], name)
            unused = set.intersection(*(set(info.unused or ()) for info in infos))
            # Epochs that are not given would be chosen afresh.
            settings = {
                key: value
                for key, value in infos[0].settings.items()
                if key not in unused and (key == "epochs" or value != _DEFAULTS.get(key))
            }
            codes = {info.method: info.own_method for info in infos}
            for methods, seeds, fold in _grids(infos):
                options = [item for item in (reading | {"fold": fold}).items() if item[1] is not None]
                options += [("method", self._code(codes[method], method)) for method in methods]
                options += [*(("seed", seed) for seed in seeds), *self._settings(settings, infos[0])]
                self._add("train", [source], [*options, ("umap", False)])

    def add_comparison(self, comparison: Comparison) -> None:
        """One command for all the data sets that are read alike. They share one folder."""
        info, alike = comparison.info, defaultdict[str, list[tuple[str, dict[str, Any]]]](list)
        infos = {data: compared_infos(comparison, data) for data in info.data}
        for data, own in infos.items():
            if data + COPIES_MARK not in info.fingerprints:
                self.notes[_EARLIER_SPLITS].append(data)
            source, reading = self._data(next(iter(own), None), data)
            reading = {key: value for key, value in reading.items() if key not in ("folds", "fold")}
            alike[repr(reading)].append((source, reading))
        known = [own for of_data in infos.values() for own in of_data]
        codes = {own.method: own.own_method for own in known if own.own_method}
        methods = [method for method in info.methods if method in {*METHODS, *RIVALS, *codes}]
        for method in (method for method in info.methods if method not in (*methods, CONSTANT)):
            self.notes[_NO_CODE].append(f"the method {method}")
        options: Options = [("method", self._code(codes.get(method), method)) for method in methods]
        options += [("control", self._code(codes.get(info.control), info.control))] * (
            info.control in methods
        )
        options += info.model_dump(include={"folds", "repeats", "trials", "inner_folds", "seed"}).items()
        defaults = info.defaults if info.settings.get("freeze") else {}
        options += self._settings(defaults | info.settings, next(iter(known), None))
        options += [("sweep", entry) for entry in self._swept(info.conditions.values())]
        for group in alike.values():
            self._add("compare", [source for source, _ in group], [*group[0][1].items(), *options])

    def _swept(self, conditions: Iterable[Mapping[str, Any]]) -> Iterator[str]:
        values: dict[str, list[Any]] = defaultdict(list)
        for changed in conditions:
            for name, value in changed.items():
                values[name].append(dict(self._settings({name: value}, None)).get(name, value))
        for name, own in values.items():
            yield f"{name}={option_words('sweep', tuple(dict.fromkeys(map(str, own))))[1]}"


def _grids(infos: Sequence[RunInfo]) -> Iterator[tuple[list[str], tuple[int, ...], int | None]]:
    """Methods, seeds and a fold, such that every combination of them is one of these runs. None is every fold."""
    folds: dict[tuple[str, int], set[int | None]] = defaultdict(set)
    for info in infos:
        folds[info.method, info.seed].add(info.data.spec.get("fold"))
    seeds: dict[tuple[str, int | None], list[int]] = defaultdict(list)
    for (method, seed), own in folds.items():
        for fold in [None] if len(own) == infos[0].data.spec.get("folds") else own:
            seeds[method, fold].append(seed)
    methods: dict[tuple[tuple[int, ...], int | None], list[str]] = defaultdict(list)
    for (method, fold), own_seeds in seeds.items():
        methods[tuple(sorted(own_seeds)), fold].append(method)
    return ((names, *key) for key, names in methods.items())


def _command_text(groups: Sequence[Sequence[str]]) -> str:
    """Lines break only between options."""
    lines = [shlex.join(groups[0])]
    for words in map(shlex.join, filter(None, groups[1:])):
        if len(lines[-1]) + len(words) > _LINE:
            lines.append("   ")
        lines[-1] += f" {words}"
    return " \\\n".join(lines)


def repeating_script(report: Report) -> str:
    """For a POSIX shell. It trains into `OUT`, and exports that as this report was."""
    script, folders = _Script(every_info(report)), list[int]()
    for comparison in report.compared:
        script.add_comparison(comparison)
        folders += [len(folders) + 1] * (len(script.commands) - len(folders))
    for name, runs in counted_runs(report).items():
        script.add_runs(name, runs)
    folders += range(len(folders) + 1, len(script.commands) + 1)
    commands = [
        [*command, ["--out", OUT if len(set(folders)) == 1 else f"{OUT}/{folder}"]]
        for command, folder in zip(script.commands, folders, strict=True)
    ]
    judging = {"metric": report.metric} | ({"control": report.control} if report.control else {})
    export = [["cpl", "export", OUT, "-o", f"{OUT}.zip"], *(option_words(*item) for item in judging.items())]
    notes = [
        f"Trains everything again, and writes {OUT}.zip.",
        "Other versions than those in versions.txt, or another processor, can give other numbers.",
        *[f"Run it in a folder that holds {', '.join(script.needed)}."] * bool(script.needed),
        *(note.format(", ".join(dict.fromkeys(names))) for note, names in script.notes.items()),
    ]
    # Wrapping also takes out any line break in a name, which would end its comment.
    comments = [f"# {line}" for note in notes for line in textwrap.wrap(note, _LINE, break_on_hyphens=False)]
    body = map(_command_text, [*commands, export] if commands else [])
    return "\n\n".join(["\n".join(["#!/bin/sh", *comments, "set -e"]), *body]) + "\n"
