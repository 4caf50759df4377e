"""How long `cpl train spiral` takes to print its results and to end, with numba's cache empty and then filled.

python -m benchmarks.first_run
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(out: Path, cache: Path) -> str:
    command = [sys.executable, "-m", "cpl_core", "train", "spiral", "--device", "cpu", "--out", str(out)]
    start, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as training:
        assert training.stdout
        # Only the results go to stdout.
        last_line = max((time.perf_counter() for _ in training.stdout), default=start)
    if training.returncode:
        raise subprocess.CalledProcessError(training.returncode, command)
    return f"results after {last_line - start:.1f} s, ended after {time.perf_counter() - start:.1f} s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for attempt in ("first", "second"):
            print(f"The {attempt} time: {measure(Path(folder, attempt), Path(folder, 'numba'))}", flush=True)
