"""The code of a user's own that a stored run needs. It comes from what the user names, never from the run's folder."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cpl_core.common.errors import UserError, unknown
from cpl_core.methods.catalog import METHODS
from cpl_core.methods.own import OwnMethod, installed_methods
from cpl_core.own_code.loading import CodeReference, code_name, is_reference, load_file, load_reference
from cpl_core.runs.migrations import code_change
from cpl_core.runs.reader import Run
from cpl_core.runs.schema import OwnCode
from cpl_core.settings import Settings
from cpl_core.watching import SILENT, Watcher

# A file, FILE.py:name, a class or a function; or several of these.
Plugins = str | Path | Callable[..., Any] | Iterable[str | Path | Callable[..., Any]]


def _offered(plugins: Plugins) -> Iterator[tuple[str, Any]]:
    for plugin in [plugins] if isinstance(plugins, str | Path) or callable(plugins) else plugins:
        if callable(plugin):
            yield code_name(plugin), plugin
        elif is_reference(plugin):
            yield str(plugin).rpartition(":")[2], load_reference(str(plugin))
        else:
            yield from vars(load_file(plugin)).items()


def _note_any_change(found: CodeReference, stored: OwnCode, watcher: Watcher) -> None:
    if change := code_change(found.name, stored.digest, found.digest):
        watcher.note(f"The results may differ from those of the very code that trained this run: {change}.")


def find_code(run: Run, code: OwnCode, plugins: Plugins, watcher: Watcher = SILENT) -> Any:
    name = code.origin.rpartition(":")[2]
    found = next((thing for key, thing in (*_offered(plugins), *_offered(run.plugins)) if key == name), None)
    if not callable(found):
        raise UserError(
            f"{run.path} was trained with code of its own, {code.origin}. Name the file that holds {name} with "
            f"--plugin FILE.py, if you trust it. In Python, pass plugin={name}."
        )
    _note_any_change(CodeReference(name, found), code, watcher)
    return found


def method_of(run: Run, plugins: Plugins = (), watcher: Watcher = SILENT) -> str | OwnMethod:
    name, code = run.info.method, run.info.own_method
    if code is None:
        if name not in METHODS:
            raise unknown("built-in method", name, METHODS)
        return name
    if (installed := installed_methods().get(name)) and installed.origin == code.origin:
        _note_any_change(installed, code, watcher)
        return installed
    return OwnMethod(name, find_code(run, code, plugins, watcher))


def settings_of(run: Run, plugins: Plugins = (), watcher: Watcher = SILENT) -> Settings:
    settings = Settings.with_own(run.info.settings)
    if code := run.info.own_backbone:
        backbone = CodeReference(
            f"{code.origin.rpartition(':')[2]}()", find_code(run, code, plugins, watcher)
        )
        return settings.model_copy(update={"backbone": backbone})
    if is_reference(settings.backbone):
        raise UserError(
            f"{run.path} names code to run, which no run that cpl train wrote does. It is not used."
        )
    return settings
