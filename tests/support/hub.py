"""A stand-in for the model hub, on loopback, that fails as a real one can."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        hub, content = self.server, self.server.files.get(self.path.rpartition("/")[2])
        if hub.fault == "hangs":
            hub.ended.wait()
            return None
        self.send_response(403 if hub.fault == "refused" else 200 if content else 404)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hash(content) % 16**40:040x}"')
        self.send_header("Content-Length", len(content or b"") if hub.fault != "refused" else 0)
        if not content:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        return hub.fault != "refused" and content

    def do_GET(self):
        if content := self.do_HEAD():
            self.wfile.write(content[: len(content) // 2] if self.server.fault == "cut" else content)


@contextmanager
def standing_in(files):
    """`files` are by name, whatever model is asked for. Its `fault` is "refused", "hangs", "cut" or None."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.files, hub.fault, hub.ended = files, None, threading.Event()
        hub.address = f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.ended.set()
            hub.shutdown()
