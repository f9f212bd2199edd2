"""Asking the model what else it could have written in place of a word of a reply."""

from msgspec.structs import replace

from app.control.chat_list import ChatList
from app.control.models import Models
from app.control.preferences import Preferences
from app.control.worker import Worker
from app.store.for_engine import chat_of, engine_message, sampling_of
from app.store.records import Message, new_id
from engine.client import Listener
from engine.commands import Predict


class Predictions:
    """Nothing is kept while a reply is written, so this works on any reply, and with any local model."""

    def __init__(self, chats: ChatList, worker: Worker, models: Models, preferences: Preferences) -> None:
        self._chats = chats
        self._worker = worker
        self._models = models
        self._preferences = preferences

    def ask(self, reply: Message, offset: int, word: str, listener: Listener) -> Predict:
        """The word is at that offset in the reply's text. The caller stops a request that it gives up."""
        conversation = self._chats.current
        self._models.use()
        request = Predict(
            new_id(),
            chat_of(conversation, conversation.path(reply.parent_id)),
            sampling_of(conversation.chat, self._preferences.now.defaults.sampling),
            begun=engine_message(replace(reply, content=reply.content[: offset + len(word)])),
            message_id=reply.id,
            load_id=self._models.load_id,
            word=word,
        )
        self._worker.submit(request, listener)
        return request
