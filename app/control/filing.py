"""Folders for chats."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from app.control.chat_list import ChatList
from app.store.records import ChatFolder


class Filing(QObject):
    changed = Signal()

    def __init__(self, chats: ChatList) -> None:
        super().__init__()
        self._chats = chats
        self._store = chats.saved
        self.folders: dict[str, ChatFolder] = {}  # in the order of their names
        self.reload()

    def reload(self) -> None:
        self.folders = {folder.id: folder for folder in self._store.folders()}
        self.changed.emit()

    def make(self, name: str) -> ChatFolder:
        """Returns the folder of that name, if there is one already."""
        namesakes = (folder for folder in self.folders.values() if folder.name.casefold() == name.casefold())
        folder = next(namesakes, None) or self._store.add(ChatFolder(name))
        self.reload()
        return folder

    def rename(self, id: str, name: str) -> None:
        self._store.change(self.folders[id], name=name)
        self.reload()

    def toggle(self, id: str) -> None:
        folder = self.folders[id]
        self._store.change(folder, is_collapsed=not folder.is_collapsed)
        self.reload()

    def move(self, chat_ids: Sequence[str], folder_id: str) -> None:
        """An empty id takes them out of their folders."""
        self._chats.change_saved(chat_ids, folder_id=folder_id)

    def start_chat(self, id: str) -> None:
        self._chats.new(folder_id=id)

    def delete(self, id: str) -> None:
        """Its chats stay, and keep its id, so that Undo needs only the folder."""
        folder = self.folders[id]
        self._store.delete([folder])
        self.reload()

        def undo() -> None:
            self._store.add_missing([folder])  # an import may have been first
            self.reload()

        self._chats.offer_undo(f"Deleted the folder '{folder.name}'. Its chats are kept.", id, (), undo)
