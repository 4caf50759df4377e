"""Starting the app, and ending what a test started. The benchmarks use this too."""

import os
import shutil
import socket
import socketserver
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).parents[2]
STREAMLIT = str(Path(sys.executable).with_name("streamlit"))
QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def browser_path(*preferred: str) -> str | None:
    names = [*preferred, "chromium", "chromium-browser", "google-chrome", "chrome"]
    names += [
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        r"C:\Program Files\Google\Chrome\Application\chrome.exe",
        "chromium-headless-shell",
    ]
    return next(filter(None, map(shutil.which, names)), None)


def wait_until(condition: Any, seconds: float = 90) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def heavy_libraries(process_id: int) -> set[str]:
    """Those whose compiled code a process has loaded. umap-learn would bring numba."""
    process = psutil.Process(process_id)
    # macOS does not tell.
    mapped = (
        [Path(region.path) for region in process.memory_maps()] if hasattr(process, "memory_maps") else []
    )
    return {"torch", "numba", "sklearn"} & {part for path in mapped for part in path.parts}


def stop_workers(runs_folder: Path, lane: str = "*") -> None:
    """Workers are detached on purpose, so each is found by the id that it left."""
    for file in runs_folder.glob(f".jobs/{lane}/worker.pid"):
        with suppress(psutil.Error, ValueError):
            worker = psutil.Process(int(file.read_text()))
            if str(runs_folder) in worker.cmdline():
                worker.kill()


@contextmanager
def serving(
    command: Sequence[object], runs_folder: Path, cwd: Path = ROOT, **variables: str
) -> Iterator[tuple[str, int]]:
    """Yields the address and the process id of a server that `command` starts on $PORT."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    chosen = {
        "PORT": str(port),
        "JUPYTER_PORT": str(port),
        "STREAMLIT_SERVER_PORT": str(port),
        "STREAMLIT_SERVER_HEADLESS": "true",
    }
    environment = os.environ | chosen | {"CPL_RUNS_DIR": str(runs_folder), **variables}
    server = psutil.Popen(list(map(str, command)), cwd=cwd, env=environment, stdout=subprocess.DEVNULL)

    def answers() -> bool:
        assert server.poll() is None, "the server stopped"
        with socket.socket() as caller:
            return caller.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(answers)
        yield f"http://127.0.0.1:{port}", server.pid
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.Error):
                process.kill()
        server.wait()
        stop_workers(runs_folder)


@contextmanager
def serving_files(folder: Path) -> Iterator[str]:
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def behind_proxy(address: str, prefix: str) -> Iterator[str]:
    """Serves `address` under `prefix`, and nothing outside it, as a course's web server would."""

    def pump(source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while block := source.recv(2**16):
                target.sendall(block)
            target.shutdown(socket.SHUT_WR)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            head = self.request.recv(2**16)
            if head.partition(b" ")[2].startswith(f"{prefix}/".encode()):
                head = head.replace(prefix.encode(), b"", 1).replace(
                    b"Connection: keep-alive", b"Connection: close"
                )
                with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as app:
                    app.sendall(head)
                    threading.Thread(target=pump, args=(self.request, app), daemon=True).start()
                    pump(app, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as server:
        server.daemon_threads, server.block_on_close = True, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}{prefix}"
        server.shutdown()
