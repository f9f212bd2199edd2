"""A popup that lists every model, to pick one by pointer or by typing part of its name."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from app.control.model_library import ModelChoice
from app.control.models import Models
from app.ui.rows import Row, RowList
from app.ui.widgets import STRETCH, Entries, button, column, having, row
from app.ui.wording import fit_in_short, model_facts

_WIDTH = 460
_MAX_ROWS_IN_SIGHT = 7


class ModelPicker(QFrame):
    def __init__(
        self, parent: QWidget, models: Models, on_pick: Callable[[str], object], more: Entries | None = None
    ) -> None:
        """`on_pick` is given the model's path. `more` become buttons under the list."""
        super().__init__(parent, Qt.WindowType.Popup)
        self.setObjectName("popup")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFixedWidth(_WIDTH)
        self._models = models
        self._on_pick = on_pick
        self.query = having(QLineEdit(placeholderText="Search your models"), accessibleName="Search models")
        self.list = RowList("Models")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        buttons = [button(text, act, "flat") for text, act in (more or {}).items()]
        for each in buttons:
            each.released.connect(self.close)
        self.setLayout(column(self.query, self.list, row(*buttons, STRETCH, spacing=2), margins=(8, 8)))
        self._marked_path = ""  # the model that Enter picks
        self.query.textChanged.connect(self._search)
        self.list.chosen.connect(lambda chosen: self._pick(chosen.id))
        models.library.changed.connect(self._refresh)
        models.library.scan()
        self._search()

    def popup(self, position: QPoint) -> None:
        """It opens at this global position, or as near as the screen allows."""
        self.move(position)
        self.show()
        self._fit()
        self.query.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The search field keeps the focus, and leaves these keys to its parent."""
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._pick(self._marked_path)
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._step(1 if event.key() == Qt.Key.Key_Down else -1)
        else:
            super().keyPressEvent(event)

    def _search(self) -> None:
        self._marked_path = ""
        self._refresh()

    def _step(self, step: int) -> None:
        paths = [each.id for each in self.list.rows]
        index = (paths.index(self._marked_path) + step) % len(paths)
        self._marked_path = paths[index]
        self._refresh()
        self.list.scrollTo(self.list.model().index(index, 0))

    def _pick(self, path: str) -> None:
        if path:
            self.close()
            self._on_pick(path)

    def _refresh(self) -> None:
        library = self._models.library
        words = self.query.text().casefold().split()
        choices = [choice for choice in library.choices if _matches(choice, words)]
        if self._marked_path not in (choice.path for choice in choices):
            self._marked_path = choices[0].path if choices else ""
        nothing = "No such model" if words else "No model on this computer yet"
        heading = library.problem or (nothing if library.has_scanned else "Looking…")
        self.list.set_rows([self._row_of(choice) for choice in choices] or [Row("heading", heading)])
        self._fit()

    def _row_of(self, choice: ModelChoice) -> Row:
        models = self._models
        is_current = models.can_reply and choice.path == models.path
        return Row(
            "model",
            choice.name,
            choice.path,
            _detail(choice),
            fit_in_short(choice.file.bytes, models.status.hardware) if choice.file else "",
            icon="check" if is_current else "",
            is_open=choice.path == self._marked_path,
        )

    def _fit(self) -> None:
        rows_in_sight = range(min(len(self.list.rows), _MAX_ROWS_IN_SIGHT))
        self.list.setFixedHeight(sum(map(self.list.sizeHintForRow, rows_in_sight)) + 2)
        self.adjustSize()
        screen = self.screen().availableGeometry()
        x = max(screen.left(), min(self.x(), screen.right() - self.width()))
        y = max(screen.top(), min(self.y(), screen.bottom() - self.height()))
        self.move(x, y)


def _detail(choice: ModelChoice) -> str:
    if choice.host:
        return f"Remote: what you send goes to {choice.host}"
    return model_facts(choice.file) if choice.file else "Looking…"


def _matches(choice: ModelChoice, words: list[str]) -> bool:
    text = f"{choice.name} {_detail(choice)}".casefold()
    return all(word in text for word in words)
