"""Up to four branches side by side, from where they part, with their differences highlighted."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile, zip_longest

from PySide6.QtCore import QTimer
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QCheckBox, QWidget

from app.control.chat_list import ChatList
from app.store.outline import excerpt
from app.ui.dialogs.compare_column import BranchColumn, highlight
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import STRETCH, ElidedLabel, button, row

MIN_BRANCHES = 2
MAX_BRANCHES = 4
PAGE_MESSAGES = 10  # of each branch
_SETTLE_MILLISECONDS = 60


class CompareDialog(Dialog):
    def __init__(self, parent: QWidget, chats: ChatList, font: QFont, leaf_ids: Sequence[str]) -> None:
        """The branches that were looked at last make up the number, if too few are given."""
        super().__init__(parent, "Compare branches")
        self._chats = chats
        self._conversation = chats.current
        self._font = font
        self._shown_messages = PAGE_MESSAGES
        self.columns: list[BranchColumn] = []
        self.fork = ElidedLabel(style="muted")
        self.highlighting = QCheckBox("Highlight differences")
        self.highlighting.setToolTip("The first branch is compared with all, and each other with the first")
        self.highlighting.setChecked(True)
        self._more = button("Show later messages", self._show_more)
        self._add = button("Add a branch", self._add_recent, icon="plus")
        self._sides = row(spacing=10)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MILLISECONDS)
        self._settle.timeout.connect(self._highlight)
        self.highlighting.toggled.connect(self._highlight)
        self.fill(row(self.fork, STRETCH, self._more, self.highlighting, self._add, spacing=12), self._sides)
        self.resize(parent.window().size() * 0.94)
        chosen = dict.fromkeys([*leaf_ids, *self._recent_leaf_ids()])
        for leaf_id in list(chosen)[: max(MIN_BRANCHES, min(len(leaf_ids), MAX_BRANCHES))]:
            self._add_column(leaf_id)
        self._refresh()

    def _recent_leaf_ids(self) -> list[str]:
        return [leaf.id for leaf in sorted(self._conversation.leaves(), key=lambda leaf: -leaf.visited_at)]

    def _unshown_leaf_ids(self) -> list[str]:
        shown = {side.leaf_id for side in self.columns}
        return [id for id in self._recent_leaf_ids() if id not in shown]

    def _add_column(self, leaf_id: str) -> None:
        side = BranchColumn(self._conversation, leaf_id, self._font)
        side.choice.currentIndexChanged.connect(self._refresh)
        side.text_changed.connect(self._settle.start)
        side.remove.clicked.connect(partial(self._remove, side))
        side.go_on.clicked.connect(partial(self._continue_with, side))
        self.columns.append(side)
        self._sides.addWidget(side, 1)

    def _add_recent(self) -> None:
        self._add_column(self._unshown_leaf_ids()[0])
        self._refresh()

    def _remove(self, side: BranchColumn) -> None:
        self.columns.remove(side)
        side.hide()
        side.deleteLater()
        self._refresh()

    def _continue_with(self, side: BranchColumn) -> None:
        self._chats.go_to(side.leaf_id)
        self.accept()

    def _show_more(self) -> None:
        self._shown_messages += PAGE_MESSAGES
        self._refresh()

    def _refresh(self) -> None:
        paths = [self._conversation.path(side.leaf_id) for side in self.columns]
        turns = zip(*(path[:-1] for path in paths), strict=False)
        shared = list(takewhile(lambda turn: len({message.id for message in turn}) == 1, turns))
        self.fork.setText(f"After: {excerpt(shared[-1][0])}" if shared else "They differ from the start.")
        end = len(shared) + self._shown_messages
        for side, path in zip(self.columns, paths, strict=True):
            side.show_messages(path[len(shared) : end])
            side.remove.setVisible(len(self.columns) > MIN_BRANCHES)
        self._more.setVisible(any(len(path) > end for path in paths))
        self._add.setEnabled(len(self.columns) < MAX_BRANCHES and bool(self._unshown_leaf_ids()))
        self._settle.start()

    def _highlight(self) -> None:
        """Messages are paired by their place after the fork. One that has no partner is left plain."""
        from app.differences import differences

        for turn in zip_longest(*(side.views for side in self.columns)):
            views = [view for view in turn if view]
            first, *others = (view.content.toRawText() for view in views)
            pairings = [(first, others), *((text, [first]) for text in others)]
            for view, (text, partners) in zip(views, pairings, strict=True):
                highlight(view, differences(text, partners) if self.highlighting.isChecked() else [])
