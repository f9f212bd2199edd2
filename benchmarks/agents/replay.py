"""Recorded traffic, sent again to a server that has just started."""

import json
import socket
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection

_REPLY_TOKENS = 8
_TEXT_FIELDS = ("content", "reasoning_content", "text", "thinking")


@dataclass(frozen=True)
class Answer:
    read_tokens: int
    first_token_seconds: float


def replay(command, requests):
    with _started(command) as port:
        return [_send(port, request["path"], request["body"]) for request in requests]


@contextmanager
def _started(command):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*map(str, command), "--port", str(port)], stdout=quiet, stderr=quiet) as process:
        try:
            while not _is_ready(port):
                if process.poll() is not None:
                    raise SystemExit(f"No answer from {command}")
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()


def _is_ready(port):
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def _send(port, path, body):
    """The reply is cut short and is not dictated, so the next request's copy of it is new to any server."""
    limits = {"max_tokens", "max_completion_tokens"} & body.keys() or {"max_output_tokens"}
    shortened = body | dict.fromkeys(limits, _REPLY_TOKENS) | {"temperature": 0}
    first_token_at = read_tokens = None
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        began = time.perf_counter()
        connection.request("POST", path, json.dumps(shortened), {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"{response.status} {response.read().decode()[:300]}")
        for line in response:
            event = json.loads(line[6:]) if line.startswith(b"data: {") else {}
            if first_token_at is None and _has_text(event):
                first_token_at = time.perf_counter()
            read_tokens = _read_tokens(event) or read_tokens
    if read_tokens is None:
        raise RuntimeError(f"no usage in the answer, which ended with {event}")
    return Answer(read_tokens, (first_token_at or time.perf_counter()) - began)


def _has_text(event):
    delta = (event.get("choices") or [event])[0].get("delta") or {}
    return isinstance(delta, str) or any(delta.get(field) for field in _TEXT_FIELDS)


def _read_tokens(event):
    """Of the three protocols, only Anthropic's leaves the cached tokens out of its count."""
    usage = (event.get("message") or event.get("response") or event).get("usage") or {}
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    return usage.get("prompt_tokens", usage.get("input_tokens", 0)) - details.get("cached_tokens", 0)
