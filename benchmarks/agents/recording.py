"""A relay between an agent and the endpoint, which writes down each request."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextmanager
def recording(url, path):
    """Yields the address that stands for `url`. The file gets a line of JSON for each request."""
    lock = threading.Lock()
    path.write_text("")

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            with lock, path.open("a") as file:
                print(json.dumps({"path": self.path, "body": json.loads(body)}), file=file)
            connection = HTTPConnection(urlsplit(url).netloc)
            connection.request("POST", self.path, body, dict(self.headers))
            response = connection.getresponse()
            self.send_response(response.status)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.end_headers()
            self.wfile.writelines(iter(response.read1, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def recorded(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
