"""The lesson, the sandbox and some runs as static files. cpl_core/viewer/source/hosts/site.js runs them."""

import gzip
import hashlib
import html
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from latex2mathml.converter import convert
from markdown_it import MarkdownIt

from cpl_core.analysis import published
from cpl_core.errors import UserError
from cpl_core.exports.comparisons import picture_bytes
from cpl_core.limits import MAX_RUNS_IN_SCENE
from cpl_core.runs.files import write_bytes
from cpl_core.runs.reader import Run
from cpl_core.viewer.assets import asset
from cpl_core.viewer.lesson import evidence, verdict
from cpl_core.viewer.lesson.steps import STEPS, Step
from cpl_core.viewer.palette import sandbox_palettes
from cpl_core.viewer.scene import pack_scene
from cpl_core.viewer.views import run_view
from cpl_core.watching import SILENT, Watcher

# It marks a folder as a site's, whose data/ may be emptied. GitHub Pages needs the other file.
_MARK, _NO_JEKYLL = ".cpl-site", ".nojekyll"
_DATA = "data"
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:"


def group_scenes(runs: Sequence[Run], root: Path) -> dict[str, list[Run]]:
    """By name: each folder's runs, by seed and then in parts where they are too many to play together."""
    folders = defaultdict(list)
    for run in runs:
        folders[run.path.resolve().parent].append(run)
    scenes, root = {}, root.resolve()
    for folder, own in folders.items():
        name = folder.relative_to(root).as_posix() if root in folder.parents else root.name
        groups = defaultdict(list)
        for run in own:
            groups[name if len(own) <= MAX_RUNS_IN_SCENE else f"{name}, seed {run.info.seed}"].append(run)
        for title, group in groups.items():
            for part, start in enumerate(range(0, len(group), MAX_RUNS_IN_SCENE), 1):
                title_of_part = f"{title}, part {part}" if len(group) > MAX_RUNS_IN_SCENE else title
                scenes[title_of_part] = group[start : start + MAX_RUNS_IN_SCENE]
    return scenes


class _Files:
    """A file is named by its content, so that no cache can serve an old one."""

    def __init__(self, out: Path) -> None:
        self._out, self._written = out, set[Path]()

    def add(self, content: bytes, kind: str) -> str:
        name = f"{_DATA}/{hashlib.sha256(content).hexdigest()[:16]}.{kind}"
        write_bytes(self._out / name, content)
        self._written.add(self._out / name)
        return name

    def add_scene(self, scene: bytes) -> str:
        # Not .gz, which some servers unpack on the way.
        return self.add(gzip.compress(scene, 6, mtime=0), "scene")

    def remove_others(self) -> None:
        for kind in ("scene", "png"):
            for path in set((self._out / _DATA).glob(f"{'[0-9a-f]' * 16}.{kind}")) - self._written:
                path.unlink()


def _evidence(files: _Files) -> str:
    pictures = {title: (name, "differences.png") for title, name in verdict.SINGLE.items()}
    pictures |= {"Classic tables": ("classic", "ranks.png"), "When it helps": ("map", "map.png")}
    blocks = {
        title: f'<img loading="lazy" alt="{title}" src="{files.add(picture, "png")}">'
        for title, (name, kind) in pictures.items()
        if (picture := picture_bytes(evidence.measured(name), kind))
    }
    table = published.published_table().to_html(index=False, border=0)
    blocks["Published"] = f"<p>Accuracy % / MAE, as published by {html.escape(published.SOURCE)}.</p>{table}"
    return "".join(
        f'<details name="evidence"{" open" * (place == 0)}><summary>{title}</summary>{block}</details>'
        for place, (title, block) in enumerate(blocks.items())
    )


def _template(number: int, title: str, step: Step, files: _Files) -> str:
    formula = "".join(convert(line, display="block") for line in step.formula.split(r"\\"))
    words = f"<h2>{number}. {html.escape(title)}</h2>{MarkdownIt().render(step.text)}{formula}"
    charts = "" if step.views else f"<div>{_evidence(files)}</div>"
    return f'<template id="step-{number}"><div class="words">{words}</div>{charts}</template>'


def write_site(scenes: dict[str, list[Run]], out: Path, watcher: Watcher = SILENT) -> None:
    """Every link in it is relative, so it works under any path."""
    if not (out / _MARK).exists() and (
        taken := [entry.name for entry in out.glob("*") if not entry.name.startswith(".")]
    ):
        raise UserError(
            f"{out} already holds other files, such as {taken[0]}. Choose an empty or a new folder."
        )
    for name in (_MARK, _NO_JEKYLL):
        write_bytes(out / name, b"")
    files, steps, templates, listed = _Files(out), [], [], []
    for number, (title, make) in enumerate(STEPS.items(), 1):
        step = make()
        steps.append({"title": title, "file": files.add_scene(step.scene(title)) if step.views else None})
        templates.append(_template(number, title, step, files))
        watcher.progress("Scenes", number, len(STEPS) + len(scenes))
    for name, runs in scenes.items():
        scene = pack_scene([run_view(run) for run in runs], {"key": name, "umapHint": ""})
        listed.append({"name": name, "file": files.add_scene(scene)})
        watcher.progress("Scenes", len(STEPS) + len(listed), len(STEPS) + len(scenes))
    described = json.dumps({"steps": steps, "scenes": listed, "palettes": sandbox_palettes()}).replace(
        "<", r"\u003c"
    )
    links = {"learn": "?step=1", "sandbox": "?page=sandbox"}
    if listed:
        links["runs"] = f"?{urlencode({'scene': listed[0]['name']})}"
    menu = "".join(f'<a id="{name}" href="{link}">{name.capitalize()}</a>' for name, link in links.items())
    for name in ("site.js", "site.css", "plotly.js"):
        write_bytes(out / name, asset(name).encode())
    page = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<link rel="stylesheet" href="site.css">
<title>CPL Explorer</title>
<header><h1>CPL Explorer</h1>{menu}</header>
<main><p>This page needs JavaScript, and a web server. To try it, run python -m http.server in its folder.</p></main>
{"".join(templates)}
<script id="site" type="application/json">{described}</script>
<script type="module" src="site.js"></script>
</html>
"""
    write_bytes(out / "index.html", page.encode())
    files.remove_others()
