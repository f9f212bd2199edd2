"""The open chat's own system prompt, sampling and steering."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from app.control.chat_list import ChatList
from app.control.message_actions import MessageActions
from app.control.preferences import Preferences
from app.control.unsent import SYSTEM_PROMPT, Unsent
from app.settings import Preset
from app.store.conversion import converted
from app.store.for_engine import sampling_of
from app.store.values import AdapterRecord, SamplingRecord

_LINE_BREAK = re.compile("\r\n|[\r\u2028\u2029]")


class ChatSettings(QObject):
    """A change applies at once. Only a new system prompt waits to be applied, since it starts a branch."""

    changed = Signal()

    def __init__(
        self, chats: ChatList, actions: MessageActions, unsent: Unsent, preferences: Preferences
    ) -> None:
        super().__init__()
        self._chats = chats
        self._actions = actions
        self._unsent = unsent
        self._preferences = preferences
        chats.list_changed.connect(self.changed)
        preferences.defaults_changed.connect(self.changed)

    @property
    def preset(self) -> Preset:
        """With the system prompt as it was typed, whether or not it has been applied."""
        chat = self._chats.current.chat
        typed = self._unsent.edit_of(SYSTEM_PROMPT)
        sampling = sampling_of(chat, self._preferences.now.defaults.sampling)
        return Preset(self._prompt_in_force if typed is None else typed, sampling, chat.thinking, chat.effort)

    @property
    def is_prompt_waiting(self) -> bool:
        return self.preset.system_prompt != self._prompt_in_force

    @property
    def steering(self) -> tuple[AdapterRecord, ...]:
        return self._chats.current.chat.steering

    def choose(self, chosen: Preset) -> None:
        """Sampling that the user has not touched goes on following the defaults."""
        before = self.preset
        is_in_force = chosen.system_prompt == self._prompt_in_force
        self._keep_prompt(None if is_in_force else chosen.system_prompt)
        changes: dict[str, object] = {}
        if (chosen.thinking, chosen.effort) != (before.thinking, before.effort):
            changes.update(thinking=chosen.thinking, effort=chosen.effort)
        if chosen.sampling != before.sampling:
            changes.update(sampling=converted(chosen.sampling, SamplingRecord))
        if changes:
            self._chats.change(self._chats.current.chat.id, **changes)
        self.changed.emit()

    def steer(self, adapters: Sequence[AdapterRecord]) -> None:
        self._chats.change(self._chats.current.chat.id, steering=tuple(adapters))

    def apply_prompt(self) -> None:
        self._actions.set_system_prompt(self.preset.system_prompt)
        self.discard_prompt()

    def discard_prompt(self) -> None:
        self._keep_prompt(None)
        self.changed.emit()

    @property
    def _prompt_in_force(self) -> str:
        """With its line breaks as a text box gives them back."""
        opening = self._chats.current.on_view[:1]
        text = opening[0].content if opening and opening[0].role == "system" else ""
        return _LINE_BREAK.sub("\n", text)

    def _keep_prompt(self, text: str | None) -> None:
        self._unsent.keep_edit(self._chats.current.chat.id, SYSTEM_PROMPT, text)
