"""Where things are, in a checkout and in an installed package alike."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]
_IN_CHECKOUT = (PACKAGE.parent / "app" / "player.py").is_file()
_ROOT = PACKAGE.parent if _IN_CHECKOUT else PACKAGE / "_bundled"
APP = _ROOT / "app"
# The scores of the comparisons in docs/results.md.
MEASURED = PACKAGE / "viewer" / "lesson" / "measured"
DEMOS = _ROOT / "checkpoints" / "demo"


def runs_folder() -> Path:
    """Where the app looks for the user's runs. Never inside an installed package."""
    default = _ROOT / "checkpoints" if _IN_CHECKOUT else platformdirs.user_data_path("cpl-explorer") / "runs"
    return Path(os.environ.get("CPL_RUNS_DIR") or default).expanduser().resolve()


def cache_folder() -> Path:
    return Path(os.environ.get("CPL_CACHE_DIR") or platformdirs.user_cache_path("cpl-explorer"))


def datasets_folder() -> Path:
    """Published sets. Some are fetched by hand, so they do not lie in the cache."""
    return Path(
        os.environ.get("CPL_DATA_DIR") or platformdirs.user_data_path("cpl-explorer") / "datasets"
    ).expanduser()


def read_only() -> bool:
    """True in the hosted mode. Any value but an explicit no counts, so a typo fails safe."""
    return os.environ.get("CPL_READ_ONLY", "").strip().lower() not in ("", "0", "false", "no")
