"""The open chat's own system prompt, sampling and steering."""

from PySide6.QtWidgets import QWidget

from app.control.unsent import SYSTEM_PROMPT
from app.control.workspace import Workspace
from app.settings import Preset
from app.ui.chat.banners import unsent_strip
from app.ui.dialogs.preset_form import PresetForm
from app.ui.dialogs.simple import Dialog
from app.ui.dialogs.steering_form import SteeringForm
from app.ui.widgets import label


class ChatSettingsDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Chat settings")
        self._workspace, conversation = workspace, workspace.chats.current
        prompt = next((message.content for message in conversation.on_view if message.role == "system"), "")
        sampling = conversation.chat.sampling or workspace.preferences.now.defaults.sampling
        self.form = PresetForm(
            workspace, Preset(prompt, sampling, conversation.chat.thinking, conversation.chat.effort)
        )
        self._before = self.form.preset
        note = label(
            "A new system prompt starts a new branch, which the model has to read again.", "muted", wrap=True
        )
        self.steering = SteeringForm(conversation.chat.steering)
        self._chat_id = conversation.chat.id
        self._kept = unsent_strip("This system prompt is not applied yet.", self._discard_prompt)
        self.fill(self._kept, self.form, self.steering, note, confirm="Apply")
        unsent = workspace.unsent.edit_of(SYSTEM_PROMPT)
        self._kept.setVisible(unsent is not None)
        if unsent is not None:
            self.form.prompt.setPlainText(unsent)
        self.form.prompt.textChanged.connect(self._keep_prompt)
        self.form.prompt.setFocus()
        self.accepted.connect(self._apply)
        self.resize(580, 500)

    def _keep_prompt(self) -> None:
        text = self.form.prompt.toPlainText()
        unsent = None if text == self._before.system_prompt else text
        self._workspace.unsent.keep_edit(self._chat_id, SYSTEM_PROMPT, unsent)

    def _discard_prompt(self) -> None:
        self.form.prompt.setPlainText(self._before.system_prompt)
        self._kept.hide()

    def _apply(self) -> None:
        chats, preset = self._workspace.chats, self.form.preset
        chats.change(
            chats.current.chat.id,
            thinking=preset.thinking,
            effort=preset.effort,
            steering=self.steering.adapters,
        )
        if preset.sampling != self._before.sampling:
            chats.change(chats.current.chat.id, sampling=preset.sampling)
        if preset.system_prompt != self._before.system_prompt:
            self._workspace.message_actions.set_system_prompt(preset.system_prompt)
        self._workspace.unsent.keep_edit(self._chat_id, SYSTEM_PROMPT, None)
