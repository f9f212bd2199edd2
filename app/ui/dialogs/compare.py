"""Two branches side by side, from where they part."""

from collections.abc import Callable
from itertools import takewhile

from PySide6.QtWidgets import QComboBox, QWidget

from app.store.message_tree import MessageTree
from app.store.outline import branch_label, excerpt
from app.ui.chat.transcript import Transcript
from app.ui.dialogs.simple import Dialog
from app.ui.widgets import ElidedLabel, column, frame, having, row


class CompareDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        conversation: MessageTree,
        make_transcript: Callable[[], Transcript],
        leaf_id: str,
    ) -> None:
        super().__init__(parent, "Compare branches")
        self._conversation = conversation
        leaves = conversation.leaves()
        ids = [leaf.id for leaf in leaves]
        recent = [leaf.id for leaf in sorted(leaves, key=lambda leaf: -leaf.visited_at)]
        other = leaf_id if leaf_id in recent[1:] else recent[:2][-1]
        self.fork = ElidedLabel(style="muted")
        self.choices = [having(QComboBox(), accessibleName=f"{side} branch") for side in ("Left", "Right")]
        self.transcripts = [make_transcript() for _ in self.choices]
        for choice, id in zip(self.choices, (recent[0], other), strict=True):
            for leaf in leaves:
                choice.addItem(branch_label(conversation, leaf), leaf.id)
            choice.setCurrentIndex(ids.index(id))
            choice.currentIndexChanged.connect(self._refresh)
        sides = [
            frame("card", column(*pair, margins=(6, 6)))
            for pair in zip(self.choices, self.transcripts, strict=True)
        ]
        both = row(*sides, spacing=12)
        for index in range(len(sides)):
            both.setStretch(index, 1)
        self.fill(self.fork, both)
        self.resize(parent.window().size() * 0.92)
        self._refresh()

    def _refresh(self) -> None:
        paths = [self._conversation.path(choice.currentData()) for choice in self.choices]
        shared = len(list(takewhile(lambda pair: pair[0].id == pair[1].id, zip(*paths, strict=False))))
        self.fork.setText(
            f"After: {excerpt(paths[0][shared - 1])}" if shared else "They differ from the start."
        )
        for transcript, path in zip(self.transcripts, paths, strict=True):
            transcript.show_path(path[shared:])
            transcript.place()
