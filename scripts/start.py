"""What `make run` does once the viewer's packages are there: open the app, and install training's meanwhile."""

import os
import subprocess
import sys
import threading
from pathlib import Path

ROOT, ENVIRONMENT = Path(__file__).resolve().parents[1], Path(sys.prefix)
PIP = [sys.executable, "-m", "pip"]
LOG, DONE, HELD = (ENVIRONMENT / name for name in ("install.log", "installed", "in-use.txt"))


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
                return
    print(f"Training's packages could not be installed. {LOG} says why. Viewing still works.", flush=True)


def main() -> int:
    needs = [ROOT / "pyproject.toml", *ROOT.glob("requirements-*.txt")]
    if not DONE.exists() or DONE.stat().st_mtime < max(file.stat().st_mtime for file in needs):
        print(f"Installing training's packages in the background. Follow that in {LOG}.", flush=True)
        os.environ["CPL_INSTALL_LOG"] = str(LOG)
        threading.Thread(target=install_training, daemon=True).start()
    try:
        return subprocess.call([sys.executable, "-m", "streamlit", "run", str(ROOT / "app" / "main.py")])
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main())
