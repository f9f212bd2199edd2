"""ChatGPT's canvas: artifacts that are written through calls to a tool."""

import json
import re

from app.exchange.readers.artifacts import Artifact, Reply

RECIPIENTS = ("canmore.create_textdoc", "canmore.update_textdoc")

_ID = "the canvas"  # a call changes the document that was made last
_EVERYTHING = re.compile(r"(?:\(\?s\))?\^?(?:\.|\[\\s\\S\])[*+]\$?")


def take_call(call: str, reply: Reply) -> None:
    try:
        fields = json.loads(call, strict=False)
    except ValueError:  # the reply was stopped in the middle of the call
        reply.say(Artifact(text=call).markdown())
        return
    if "content" in fields:
        kind = fields.get("type") or "document"
        language = "markdown" if kind == "document" else kind.removeprefix("code/")
        reply.write(_ID, Artifact(fields.get("name") or "", language, fields["content"]))
    for update in fields.get("updates") or ():
        if _EVERYTHING.fullmatch(update["pattern"]):
            reply.write(_ID, Artifact(text=update["replacement"]))
        else:  # a pattern from a file could run for ever, so it is taken as plain text
            reply.edit(_ID, re.sub(r"\\(\W)", r"\1", update["pattern"]), update["replacement"])
