"""Documents that a model writes beside a chat and then edits. Each reply shows them as they then stood."""

import re
from dataclasses import dataclass, replace

from app.markdown.writing import fenced, literal, with_fence_closed


@dataclass(frozen=True)
class Artifact:
    title: str = ""
    language: str = ""
    text: str = ""

    def markdown(self) -> str:
        if self.language in ("markdown", "md"):
            body = with_fence_closed(self.text)
        else:
            body = fenced(self.text.removesuffix("\n"), re.sub(r"[^\w+#.-]", "", self.language))
        title = " ".join(self.title.split())
        return f"**{literal(title)}**\n\n{body}" if title else body


class Reply:
    """A reply's text and artifacts, in order. One that it changes several times shows once, at the last."""

    def __init__(self, earlier: dict[str, Artifact]) -> None:
        self.artifacts = earlier  # by id. It is shared with other branches, so it is never changed in place
        self._parts: dict[str | int, str | Artifact] = {}  # an artifact by its id, and text by its place

    def say(self, text: str) -> None:
        if text.strip():
            self._parts[len(self._parts)] = text

    def write(self, id: str, given: Artifact) -> None:
        old = self.artifacts.get(id, Artifact())
        new = Artifact(given.title or old.title, given.language or old.language, given.text)
        self.artifacts = self.artifacts | {id: new}
        self._parts.pop(id, None)
        self._parts[id] = new

    def edit(self, id: str, old_text: str, new_text: str) -> None:
        """An edit that fits nowhere is shown by itself, so that its text is not lost."""
        old = self.artifacts.get(id, Artifact(title=id))
        if old_text and old_text in old.text:
            self.write(id, replace(old, text=old.text.replace(old_text, new_text, 1)))
        elif new_text:
            self.say(replace(old, title=f"A change to {old.title}", text=new_text).markdown())

    def markdown(self) -> str:
        return "\n\n".join(
            part if isinstance(part, str) else part.markdown() for part in self._parts.values()
        )
