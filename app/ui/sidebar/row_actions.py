"""What a click does on a pin, a folder, a chat or a branch in the sidebar."""

from dataclasses import dataclass

from app.control.chat_list import ChatList
from app.control.filing import Filing
from app.control.pin_chats import PinChats
from app.control.pins import Pins
from app.control.refreshing import Refreshing
from app.store.outline import fold_id_of
from app.ui.rows import Row


@dataclass(frozen=True)
class RowActions:
    chats: ChatList
    pins: Pins
    pin_chats: PinChats
    filing: Filing
    refreshing: Refreshing

    def choose(self, row: Row) -> None:
        match row.kind:
            case "pin":
                self.pin_chats.start(self.pins.all[row.id])
            case "refresh":
                self.refreshing.refresh_pin(self.pins.all[row.id])
            case "folder":
                self.filing.toggle(row.id)
            case "chat":
                self.chats.open(row.id)
            case "branch" | "fold":
                self.chats.view(row.id)

    def toggle(self, row: Row) -> None:
        """Expand it, or collapse it."""
        match row.kind:
            case "pin":
                self.pins.toggle(row.id)
            case "folder":
                self.filing.toggle(row.id)
            case "branch" | "fold":
                self.chats.toggle_fold(fold_id_of(self.chats.current.messages[row.id]))
