"""The open chat's own system prompt, sampling and steering."""

from PySide6.QtWidgets import QWidget

from app.control.workspace import Workspace
from app.settings import Preset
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
        self.fill(self.form, self.steering, note, confirm="Apply")
        self.form.prompt.setFocus()
        self.accepted.connect(self._apply)
        self.resize(580, 500)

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
            self._workspace.talk.set_system_prompt(preset.system_prompt)
