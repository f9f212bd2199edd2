"""Starting a chat from a pin, and bringing an edit of the pin into such a chat."""

from functools import partial

from PySide6.QtCore import Qt

from app.control.chat_list import ChatList
from app.control.drafts import Drafts
from app.control.models import Models
from app.control.notices import Notice, Notices
from app.control.pins import Pins
from app.control.reply_streams import ReplyStreams
from app.store import openings
from app.store.records import PinRecord


class PinChats:
    def __init__(
        self,
        chats: ChatList,
        pins: Pins,
        drafts: Drafts,
        models: Models,
        replies: ReplyStreams,
        notices: Notices,
    ) -> None:
        self._chats = chats
        self._pins = pins
        self._drafts = drafts
        self._models = models
        self._replies = replies
        self._notices = notices

    def start(self, pin: PinRecord) -> None:
        self._chats.new(pin)
        if not pin.model:
            return
        library = self._models.library
        use_model = partial(self._use_model, pin.model, self._chats.current.chat.id)
        if library.has(pin.model) or library.has_scanned:
            use_model()
        else:
            library.changed.connect(use_model, Qt.ConnectionType.SingleShotConnection)
            library.scan()

    def unapplied_pin(self) -> PinRecord | None:
        """The open chat's pin, if it has an edit that no branch of the chat has."""
        conversation = self._chats.current
        pin = self._pins.all.get(conversation.chat.pin_id)
        return pin if pin and openings.lacks_edit(conversation, pin) else None

    def can_apply(self, chat_id: str) -> bool:
        conversation = self._chats.find(chat_id)
        pin = self._pins.all.get(conversation.chat.pin_id) if conversation else None
        return bool(conversation and pin and not openings.begins_with(conversation.on_view, pin))

    def apply(self, chat_id: str) -> None:
        """Open the chat on a new branch, which has the pin as it is now and then the turns on view."""
        self._chats.open(chat_id)
        conversation = self._chats.current
        if pin := self._pins.all.get(conversation.chat.pin_id):
            openings.apply_pin(conversation, pin)
            self._chats.announce_path()
            self._drafts.read_now()

    def _use_model(self, path: str, chat_id: str) -> None:
        """Loading would end the replies that are being written, so then it is only offered."""
        models = self._models
        if chat_id != self._chats.current.chat.id:
            return
        about = f"This pin's model is {models.name_of(path)}"
        if self._replies.streams and path != models.path:
            text = f"{about}. Loading it stops the replies that are being written."
            load = partial(models.use, path)
            self._notices.show(
                Notice(text, "Load it", load, False, chat_id=chat_id, until=(models.load_began,))
            )
        elif not models.use(path):
            self._notices.error(f"{about}, which is not in your library.", chat_id, (models.load_began,))
