"""What `make run` does: install what viewing needs, open the app, and install the rest meanwhile."""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import BinaryIO

ROOT, ENVIRONMENT = Path(__file__).resolve().parents[1], Path(sys.prefix)
PIP = [sys.executable, "-m", "pip"]
LOG, DONE, HELD = (ENVIRONMENT / name for name in ("install.log", "installed", "in-use.txt"))
VIEWER_DONE = ENVIRONMENT / "installed-viewer"
# A quarter of the viewer's size, and only clips need it.
_LATER = "imageio-ffmpeg"


def is_stale(mark: Path) -> bool:
    needs = [ROOT / "pyproject.toml", *ROOT.glob("requirements-*.txt")]
    return not mark.exists() or mark.stat().st_mtime < max(file.stat().st_mtime for file in needs)


def first_requirements() -> list[str]:
    lines = (ROOT / "requirements-viewer.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line[:1].isalpha() and not line.startswith(_LATER)]


def warm_up(log: BinaryIO) -> None:
    """A tiny run that is thrown away. It compiles UMAP's descent, and the modules that pip was told not to."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--method=hard-linear", "--epochs=1", "--device=cpu", f"--out={folder}"]
        command = [sys.executable, "-m", "cpl_core", "train", "spiral", *options]
        subprocess.call(command, cwd=ROOT, stdout=log, stderr=log)


def install_training() -> None:
    """If it can, without replacing a package that the running app has loaded."""
    HELD.write_bytes(subprocess.run([*PIP, "freeze", "--exclude-editable"], capture_output=True).stdout)
    with LOG.open("wb") as log:
        for constraint, advice in (
            (["-c", str(HELD)], ""),
            ([], " Some packages changed, so start the app again."),
        ):
            if not subprocess.call([*PIP, "install", "-e", str(ROOT), *constraint], stdout=log, stderr=log):
                DONE.touch()
                print(f"Training's packages are installed.{advice}", flush=True)
                warm_up(log)
                return
    print(f"Training's packages could not be installed. {LOG} says why. Viewing still works.", flush=True)


def main() -> int:
    if is_stale(VIEWER_DONE):
        if status := subprocess.call([*PIP, "install", "--no-compile", *first_requirements()]):
            return status
        VIEWER_DONE.touch()
    if is_stale(DONE):
        print(f"Installing training's packages in the background. Follow that in {LOG}.", flush=True)
        os.environ["CPL_INSTALL_LOG"] = str(LOG)
        threading.Thread(target=install_training, daemon=True).start()
    try:
        return subprocess.call([sys.executable, "-m", "streamlit", "run", str(ROOT / "app" / "main.py")])
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main())
