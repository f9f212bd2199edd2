"""`branchline export`: the whole library, or one chat, in a file."""

from contextlib import closing
from pathlib import Path

from app.exchange.commands import export_library
from app.exchange.exporting import export_to
from app.folders import Folders
from app.store.backups import backups_of
from app.store.message_tree import MessageTree
from app.store.records import ChatRecord
from app.store.store import Store
from engine.errors import RefusedError


def export_chats(folders: Folders, path: Path, title_or_id: str | None) -> int:
    if not folders.database.exists() and not backups_of(folders.database):
        raise RefusedError(f"There is no library in {folders.data}. Check --data-dir.")
    with closing(Store(folders.database)) as store:
        if title_or_id is None:
            export_library(path, store, folders.data)
        else:
            export_to(path, [MessageTree(store, _find_chat(store, title_or_id))])
    return 0


def _find_chat(store: Store, title_or_id: str) -> ChatRecord:
    chats = [chat for chat in store.every_chat() if title_or_id in (chat.id, chat.title)]
    if not chats:
        raise RefusedError(f"No chat has the title or id '{title_or_id}'.")
    if len(chats) > 1:
        ids = ", ".join(chat.id for chat in chats)
        raise RefusedError(f"Several chats have that title. Give one of: {ids}")
    return chats[0]
