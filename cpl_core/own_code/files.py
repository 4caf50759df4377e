"""Which modules are the user's own files, and which belong to a library."""

import hashlib
import sysconfig
from pathlib import Path
from types import ModuleType

from cpl_core.common.locations import PACKAGE

# How the name of a module begins that was run from FILE.py.
FILE_MODULE = "cpl_own_"
_LIBRARIES = (PACKAGE, Path(sysconfig.get_path("stdlib")))


def users_file(module: ModuleType | None) -> Path | None:
    """None for a library's module."""
    name = getattr(module, "__dict__", {}).get("__file__")
    if not isinstance(name, str) or {"site-packages", "dist-packages"} & set((file := Path(name)).parts):
        return None
    return file if file.is_file() and not any(map(file.is_relative_to, _LIBRARIES)) else None


def file_digest(file: Path) -> str:
    """Empty for a file that is gone."""
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""
