"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def remote_server():
    """Answers with the status and the deltas that the test sets, and records what it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            with suppress(ConnectionError):
                self.answer()

        def answer(self):
            if not (body := self.rfile.read(int(self.headers["Content-Length"]))):
                return
            server.received.append(json.loads(body))
            self.send_response(server.status)
            self.end_headers()
            for text, reason in server.deltas:
                delta = text if isinstance(text, dict) else {"content": text}
                chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
                time.sleep(server.pause_seconds)
            server.may_end.wait()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status = 200
        server.deltas = []
        server.pause_seconds = 0
        server.received = []
        server.may_end = threading.Event()
        server.may_end.set()
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.may_end.set()
            server.shutdown()
