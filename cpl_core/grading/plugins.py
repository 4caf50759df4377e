"""The code of a user's own that a stored run needs. It comes from what the user names, never from the run's folder."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cpl_core.errors import UserError, unknown
from cpl_core.given import Given
from cpl_core.methods.catalog import METHODS
from cpl_core.methods.own import OwnMethod, installed_methods
from cpl_core.own_code import code_digest, code_name, is_reference, load_file, load_reference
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


def find_code(run: Run, code: OwnCode, plugins: Plugins, watcher: Watcher) -> Any:
    name = code.origin.rpartition(":")[2]
    found = next((one for key, one in (*_offered(plugins), *_offered(run.plugins)) if key == name), None)
    if not callable(found):
        raise UserError(
            f"{run.path} was trained with code of its own, {code.origin}. Name the file that holds {name} with "
            f"--plugin FILE.py, if you trust it. In Python, pass plugin={name}."
        )
    if code_digest(found) != code.digest:
        watcher.note(f"{name} is not the very code that trained this run, so its results may differ.")
    return found


def method_of(run: Run, plugins: Plugins = (), watcher: Watcher = SILENT) -> str:
    name, code = run.info.method, run.info.own_method
    if code is None:
        if name not in METHODS:
            raise unknown("built-in method", name, METHODS)
        return name
    if name in installed_methods() and installed_methods()[name].origin == code.origin:
        return installed_methods()[name]
    return OwnMethod(name, find_code(run, code, plugins, watcher))


def settings_of(run: Run, plugins: Plugins = (), watcher: Watcher = SILENT) -> Settings:
    settings = Settings.with_own(run.info.settings)
    if code := run.info.own_backbone:
        backbone = Given(f"{code.origin.rpartition(':')[2]}()", find_code(run, code, plugins, watcher))
        return settings.model_copy(update={"backbone": backbone})
    if is_reference(settings.backbone):
        raise UserError(
            f"{run.path} names code to run, which no run that cpl train wrote does. It is not used."
        )
    return settings
