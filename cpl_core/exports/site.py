"""The lesson, the playground and some runs as static files. cpl_core/viewer/source/hosts/site.js runs them."""

import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from cpl_core.common.errors import UserError
from cpl_core.common.limits import MAX_RUNS_IN_SCENE
from cpl_core.runs.files import write_bytes
from cpl_core.runs.reader import Run
from cpl_core.viewer.assets import asset
from cpl_core.viewer.lesson.course import course, recorded_scenes
from cpl_core.viewer.palette import playground_palettes
from cpl_core.viewer.playground import STARTS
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


def _write_scene(out: Path, scene: bytes) -> str:
    """Gives its path within the site. It is named by its content, so that no cache can serve an old one."""
    content = gzip.compress(scene, 6, mtime=0)
    # Not .gz, which some servers unpack on the way.
    name = f"{_DATA}/{hashlib.sha256(content).hexdigest()[:16]}.scene"
    write_bytes(out / name, content)
    return name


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
    listed = []
    for name, runs in scenes.items():
        scene = pack_scene([run_view(run) for run in runs], {"key": name, "umapHint": ""})
        listed.append({"name": name, "file": _write_scene(out, scene)})
        watcher.progress("Scenes", len(listed), len(scenes))
    of_lesson = {name: _write_scene(out, scene) for name, scene in recorded_scenes().items()}
    site = {
        "steps": [step.described() for step in course()],
        "lessonScenes": of_lesson,
        "scenes": listed,
        "palettes": playground_palettes(),
        "starts": STARTS,
    }
    described = json.dumps(site).replace("<", r"\u003c")
    links = {"learn": "?page=learn", "playground": "?page=playground"}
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
<script id="site" type="application/json">{described}</script>
<script type="module" src="site.js"></script>
</html>
"""
    write_bytes(out / "index.html", page.encode())
    used = {out / name for name in (*of_lesson.values(), *(scene["file"] for scene in listed))}
    for path in set((out / _DATA).glob(f"{'[0-9a-f]' * 16}.scene")) - used:
        path.unlink()
