"""The open chat's own system prompt, sampling and steering."""

from PySide6.QtWidgets import QWidget

from app.control.chat_settings import ChatSettings
from app.ui.chat.banners import unsent_strip
from app.ui.dialogs.preset_form import PresetForm
from app.ui.dialogs.simple import Dialog
from app.ui.dialogs.steering_form import SteeringForm
from app.ui.widgets import label


class ChatSettingsDialog(Dialog):
    def __init__(self, parent: QWidget, chat: ChatSettings, form: PresetForm) -> None:
        super().__init__(parent, "Chat settings")
        self._chat = chat
        self.form = form
        self._before = form.preset
        note = label(
            "A new system prompt starts a new branch, which the model has to read again.", "muted", wrap=True
        )
        self.steering = SteeringForm(chat.steering)
        self._kept = unsent_strip("This system prompt is not applied yet.", self._discard_prompt)
        self.fill(self._kept, form, self.steering, note, confirm="Apply")
        self._kept.setVisible(chat.unsent_prompt is not None)
        if chat.unsent_prompt is not None:
            form.prompt.setPlainText(chat.unsent_prompt)
        form.prompt.textChanged.connect(self._keep_prompt)
        form.prompt.setFocus()
        self.accepted.connect(self._apply)
        self.resize(580, 500)

    def _keep_prompt(self) -> None:
        text = self.form.prompt.toPlainText()
        self._chat.keep_prompt(None if text == self._before.system_prompt else text)

    def _discard_prompt(self) -> None:
        self.form.prompt.setPlainText(self._before.system_prompt)
        self._kept.hide()

    def _apply(self) -> None:
        self._chat.apply(self._before, self.form.preset, self.steering.adapters)
