"""The open chat's own system prompt, sampling and steering, as its dialog reads and changes them."""

from collections.abc import Sequence

from app.control.chat_list import ChatList
from app.control.message_actions import MessageActions
from app.control.preferences import Preferences
from app.control.unsent import SYSTEM_PROMPT, Unsent
from app.settings import Preset
from app.store.conversion import converted
from app.store.for_engine import sampling_of
from app.store.values import AdapterRecord, SamplingRecord


class ChatSettings:
    def __init__(
        self, chats: ChatList, actions: MessageActions, unsent: Unsent, preferences: Preferences
    ) -> None:
        self._chats = chats
        self._actions = actions
        self._unsent = unsent
        chat = chats.current.chat
        self._chat_id = chat.id
        prompt = next((message.content for message in chats.current.on_view if message.role == "system"), "")
        sampling = sampling_of(chat, preferences.now.defaults.sampling)
        self.preset = Preset(prompt, sampling, chat.thinking, chat.effort)
        self.steering = chat.steering
        self.unsent_prompt = unsent.edit_of(SYSTEM_PROMPT)

    def keep_prompt(self, text: str | None) -> None:
        """None discards what was kept."""
        self._unsent.keep_edit(self._chat_id, SYSTEM_PROMPT, text)

    def apply(self, shown: Preset, chosen: Preset, steering: Sequence[AdapterRecord]) -> None:
        """Sampling that is still as it was shown goes on following the defaults."""
        self._chats.change(
            self._chat_id, thinking=chosen.thinking, effort=chosen.effort, steering=tuple(steering)
        )
        if chosen.sampling != shown.sampling:
            self._chats.change(self._chat_id, sampling=converted(chosen.sampling, SamplingRecord))
        if chosen.system_prompt != shown.system_prompt:
            self._actions.set_system_prompt(chosen.system_prompt)
        self.keep_prompt(None)
