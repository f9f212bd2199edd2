"""The open chat's tools. They are frozen in its first message, so a change starts a branch."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from app.control.chat_list import ChatList
from app.control.message_actions import MessageActions
from app.control.notices import Notice, Notices
from app.control.tool_runs import ToolRuns
from app.store.rounds import tools_of
from app.store.tool_values import ToolRecord
from app.tools.definitions import in_order, outdated, updated

_MAX_NAMED = 3


class ChatTools(QObject):
    changed = Signal()

    def __init__(self, chats: ChatList, actions: MessageActions, runs: ToolRuns, notices: Notices) -> None:
        super().__init__()
        self._chats = chats
        self._actions = actions
        self._registry = runs.registry
        self._notices = notices
        self._offered: set[tuple[str, tuple[ToolRecord, ...]]] = set()  # a chat's id, and its newer tools
        self._offer: Notice | None = None
        for signal in (chats.path_changed, runs.servers_changed):
            signal.connect(self.changed)
            signal.connect(self._offer_update)

    @property
    def tools(self) -> tuple[ToolRecord, ...]:
        return tools_of(self._chats.current.on_view)

    @property
    def has_turns(self) -> bool:
        return any(message.role != "system" for message in self._chats.current.on_view)

    @property
    def has_approvals(self) -> bool:
        return bool(self._chats.current.chat.approvals)

    @property
    def is_outdated(self) -> bool:
        return bool(outdated(self.tools, self._registry.servers))

    def choose(self, tools: Iterable[ToolRecord]) -> bool:
        """False while a reply is being written, since it would go on with the tools that it has."""
        asking = self._actions.asking
        if asking.is_busy and not asking.require_ready():
            return False
        self._actions.set_tools(in_order(tools))
        return True

    def update(self) -> None:
        self.choose(updated(self.tools, self._registry.servers))

    def forget_approvals(self) -> None:
        self._chats.current.change_chat(approvals=())
        self.changed.emit()

    def _offer_update(self) -> None:
        """Each change is offered once in a run. The chat's settings go on showing it."""
        stale = outdated(self.tools, self._registry.servers)
        if not stale:
            if self._offer:
                self._notices.withdraw(self._offer)
            return
        chat_id = self._chats.current.chat.id
        change = chat_id, updated(self.tools, self._registry.servers)
        if change in self._offered:
            return
        self._offered.add(change)
        names = ", ".join(tool.name for tool in stale[:_MAX_NAMED])
        others = f" and {len(stale) - _MAX_NAMED:,} more" if len(stale) > _MAX_NAMED else ""
        text = f"Since this chat's tools were chosen, these have changed or gone: {names}{others}."
        self._offer = Notice(text, "Update in a new branch", self.update, False, chat_id=chat_id)
        self._notices.show(self._offer)
