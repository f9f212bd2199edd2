"""Our own time from a send until the model starts reading, with reading ahead off. Needs a display."""

import argparse
import json
import re
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from PySide6.QtWidgets import QApplication

from app.settings import EndpointSettings
from app.store.records import Message
from benchmarks.clients import WindowClient, run_for, run_until
from benchmarks.scenarios import say
from benchmarks.subjects import subject
from engine.chat import ModelOptions
from engine.observer import Observer
from tests.models import prose, write_model
from tests.shapes import Shape

TURN_TOKENS = 250
SENDS = 12
CONTROL_TOKEN = re.compile(r"<\|\w+\|?>|<\w+\|>")


class PassClock(Observer):
    def __init__(self):
        self.starts = []

    def on_pass(self, runs):
        self.starts.append(time.perf_counter())


def history(tokens):
    return [say(("user", "assistant")[n % 2], prose(TURN_TOKENS, n)) for n in range(tokens // TURN_TOKENS)]


def by_window(workspace, messages):
    """Yields the moment of each send, once its reply is complete."""
    workspace.chats.current.append(None, [Message(**message) for message in messages])
    for index in range(SENDS):
        workspace.drafts.set_text(prose(20, f"new {index}"))
        run_for(1)
        began = time.perf_counter()
        workspace.message_actions.send()
        run_until(lambda: not workspace.replies.streams)
        yield began


def by_endpoint(workspace, messages):
    workspace.endpoint.configure(EndpointSettings(enabled=True, port=0))
    with closing(HTTPConnection(urlsplit(workspace.endpoint.server.url).netloc)) as connection:
        for index in range(SENDS):
            messages.append(say("user", prose(20, f"request {index}")))
            body = json.dumps({"messages": messages, "max_tokens": 2, "temperature": 0}).encode()
            run_for(1)
            began = time.perf_counter()
            connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
            messages.append(json.load(connection.getresponse())["choices"][0]["message"])
            yield began


def measure(folder, tokens, template):
    """On a tiny model that has the template's control tokens, as its own model would."""
    source = template.read_text("utf-8") if template else ""
    shape = Shape(layers=1, heads=1)
    model = write_model(
        folder / "model.gguf", "attention", shape=shape, control=CONTROL_TOKEN.findall(source)
    )
    options = ModelOptions(context=tokens + 32768, template=source)
    clock = PassClock()
    with closing(WindowClient(model, folder, options, 2, clock)) as client:
        client.workspace.preferences.change(read_ahead=False)
        for sends in (by_window, by_endpoint):
            _, *times = [  # the first reads the history
                1000 * (min(moment for moment in clock.starts if moment > began) - began)
                for began in sends(client.workspace, history(tokens))
            ]
            case = f"{template.stem if template else 'ChatML'}, {tokens:,} tokens, {sends.__name__}"
            print(f"{case}: median {median(times):.1f} ms, worst {max(times):.1f} ms", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--templates", nargs="+", type=Path, default=[], help="Jinja files, besides ChatML")
    arguments = parser.parse_args()
    application = QApplication([])
    for template in [None, *arguments.templates]:
        for tokens in arguments.tokens:
            with subject("") as (_, folder):
                measure(folder, tokens, template)
