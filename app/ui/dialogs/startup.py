"""Messages and questions for when the main window cannot open."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from app.store.backups import made_at
from app.store.errors import DamagedError
from app.store.recovery import latest_sound_backup, recover
from app.ui.theme import apply_theme

_ROLE = QMessageBox.ButtonRole


def tell_fatal(text: str) -> None:
    _box(text).exec()


def offer_recovery(database: Path, damage: DamagedError) -> str:
    """What was done, in words. Empty if the user would rather quit."""
    backup = latest_sound_backup(database)
    box = _box(
        f"{damage}\n\nBranchline can set it aside as it is, and rescue the chats that can still be read."
    )
    choices: dict[object, Path | None] = {}
    if backup:
        box.setText(f"{box.text()} The rest can come from the backup of {made_at(backup):%Y-%m-%d, %H:%M}.")
        choices[box.addButton("Recover with the backup", _ROLE.AcceptRole)] = backup
    choices[box.addButton("Recover without it" if backup else "Recover", _ROLE.ActionRole)] = None
    box.addButton("Quit", _ROLE.RejectRole)
    box.exec()
    if box.clickedButton() not in choices:
        return ""
    aside = recover(database, choices[box.clickedButton()])
    where = f" The damaged one is in {aside}." if aside else ""
    return f"The database was rebuilt.{where}"


def _box(text: str) -> QMessageBox:
    apply_theme("system")
    return QMessageBox(QMessageBox.Icon.Critical, "Branchline", text, textFormat=Qt.TextFormat.PlainText)
