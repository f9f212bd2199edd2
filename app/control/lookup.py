"""Searching a chat's long documents: for each question, or when the model calls a tool."""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace
from PySide6.QtCore import SignalInstance

from app.control.indexing import DOWNLOAD_LABEL, Indexing
from app.control.models import Models
from app.control.notices import Notice, Notices
from app.passages import tools
from app.passages.branch import searched_files
from app.passages.questions import prepared
from app.passages.sizes import fitted, rough_tokens
from app.store.records import Message, Passage


class Lookup:
    def __init__(self, indexing: Indexing, models: Models, notices: Notices) -> None:
        self.indexing = indexing
        self._models = models
        self._notices = notices
        self.has_files = False  # the branch that is being written in has some that are searched

    def expect(self, path: Sequence[Message]) -> None:
        """Index the files of this branch meanwhile, so that a question need not wait for that."""
        files = searched_files(path)
        self.has_files = bool(files)
        self.indexing.prepare(files)

    def prepared(self, history: Sequence[Message], message: Message) -> Message:
        """Only the user's messages get passages."""
        if message.role != "user":
            return message
        return prepared(self.indexing.library, history, message, self._models.info)

    def shortened(self, history: Sequence[Message], question: Message) -> Message | None:
        """Another try at a question that was refused, if its files or passages may have been too long."""
        info = self._models.info
        if info is None or info.is_remote:
            return None
        kept = [*(message for message in history if message.pinned), question]
        whole = [file.text for message in kept for file in message.attachments if file.access == "whole"]
        files = question.attachments
        if sum(map(rough_tokens, whole)) > info.context_tokens / 3:
            files = fitted(files, info.context_tokens)
        again = self.prepared(history, replace(question, attachments=files))
        return again if again != question else None

    def run_tool(self, path: Sequence[Message], name: str, arguments: str) -> tuple[str, tuple[Passage, ...]]:
        """Any thread may call this."""
        info = self._models.info
        return tools.run(self.indexing.library, info.context_tokens if info else 0, path, name, arguments)

    def announce(self, chat_id: str, until: SignalInstance) -> None:
        """Say that the draft's files have become searched."""
        text = "That is too long for the model to read whole, so it will be searched."
        notice = Notice(text, is_error=False, chat_id=chat_id, until=(until,))
        if self.indexing.can_download:
            notice = dataclasses.replace(notice, action=DOWNLOAD_LABEL, act=self.indexing.download)
        self._notices.show(notice)
