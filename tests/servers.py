"""Stand-ins on loopback for a package index and for the model hub."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@contextmanager
def serving(pages):
    """Yields the address, and the path and Range of each GET. A page is bytes, HTML, JSON or an error."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            page = pages.get(unquote(urlsplit(self.path).path))
            if isinstance(page, HTTPStatus):
                self.send_error(page)
                return b""
            body = (
                page
                if isinstance(page, bytes)
                else (page if isinstance(page, str) else json.dumps(page or {})).encode()
            )
            start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
            self.send_response(404 if page is None else 206 if start else 200)
            self.send_header(
                "Content-Type", "text/html" if isinstance(page, str) else "application/octet-stream"
            )
            self.send_header("Content-Length", str(len(body) - start))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "0" * 40)
            if page is None:
                self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()
            return body[start:]

        def do_GET(self):
            requests.append((self.path, self.headers.get("Range")))
            try:
                self.wfile.write(self.do_HEAD())
            except ConnectionError:
                self.close_connection = True

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def hub_pages(repository, files):
    listed = [{"rfilename": name, "size": len(content)} for name, content in files.items()]
    return {
        "/api/models": [{"id": repository}],
        f"/api/models/{repository}": {"id": repository, "siblings": listed},
        **{f"/{repository}/resolve/main/{name}": content for name, content in files.items()},
    }
