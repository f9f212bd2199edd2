"""The application's parts, wired together."""

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from PySide6.QtCore import QCoreApplication, QObject, QTimer, Signal

from app.control.alternatives import Alternatives
from app.control.asking import Asking
from app.control.call_actions import CallActions
from app.control.chat_list import ChatList
from app.control.chat_tools import ChatTools
from app.control.copies import Copies
from app.control.downloads import Downloads
from app.control.drafts import Drafts
from app.control.edits import Edits
from app.control.endpoint import Endpoint
from app.control.exchange import Exchange
from app.control.faults import Faults
from app.control.filing import Filing
from app.control.garbage import GarbageCollector
from app.control.indexing import Indexing
from app.control.lookup import Lookup
from app.control.message_actions import MessageActions
from app.control.models import Models
from app.control.notices import Notices
from app.control.pin_chats import PinChats
from app.control.pins import Pins
from app.control.preferences import Preferences
from app.control.reconciler import Reconciler
from app.control.refreshing import Refreshing
from app.control.reply_streams import ReplyStreams
from app.control.summaries import Summaries
from app.control.tool_costs import ToolCosts
from app.control.tool_runs import ToolRuns
from app.control.unsent import Unsent
from app.control.upkeep import Upkeep
from app.control.worker import Worker
from app.folders import Folders
from app.logs import log_cache_settings
from app.store import erasures
from app.store.errors import DamagedError
from app.store.store import Store
from engine.commands import Configure, Forget
from engine.events import Event, Failed, Status

if TYPE_CHECKING:
    from engine.observer import Observer

_HEAD_START_MILLISECONDS = 50


class Workspace(QObject):
    overview_changed = Signal()  # once for a burst of changes to the chats, the pins or the cache

    def __init__(
        self, folders: Folders, cache_flags: dict[str, int], observer: "Observer | None" = None
    ) -> None:
        super().__init__()
        self.folders = folders
        self.preferences = Preferences(folders.settings, cache_flags)
        self.notices = Notices()
        self.faults = Faults(self.notices, folders.log, self.save_all)
        self.faults.found_damage.connect(self._on_damage)
        self.preferences.unsaved.connect(self.faults.on_unsaved)
        self.damage: DamagedError | None = None
        self.worker = Worker(folders, self.preferences, observer)
        self.models = Models(folders, self.worker, self.preferences, self.notices)
        self.downloads = Downloads(folders.models, self.preferences, self.notices)
        self.replies = ReplyStreams(self.worker, self.models, self.preferences)
        with ExitStack() as on_failure:  # a damaged file must be closed before it can be set aside
            store = on_failure.enter_context(closing(Store(folders.database, self.faults.on_unsaved)))
            self.chats = ChatList(store, self.worker, self.replies, self.preferences, self.notices)
            self.unsent = Unsent(self.chats)
            # The last run may have ended before its engine heard of these. The pins are sent afterwards.
            self.worker.submit(Forget(erasures.left_in_cache(store.db.conn)))
            self.pins = Pins(self.chats, self.unsent, self.worker, self.preferences, self.notices)
            self.filing = Filing(self.chats)
            on_failure.pop_all()
        indexing = Indexing(folders.models, lambda: bool(self.replies.streams), self.notices)
        self.lookup = Lookup(indexing, self.models, self.notices)
        self.drafts = Drafts(
            self.chats, self.worker, self.replies, self.models, self.preferences, self.notices, self.lookup
        )
        self.summaries = Summaries(self.chats, self.drafts, self.worker)
        self.edits = Edits(self.unsent, self.drafts)
        self.asking = Asking(
            self.chats, self.drafts, self.replies, Alternatives(self.preferences), self.models, self.notices
        )
        self.tool_runs = ToolRuns(self.chats, self.replies, self.models, self.preferences, self.notices)
        self.tool_costs = ToolCosts(self.worker, self.models)
        self.tool_runs.loop.built_in = self.lookup.run_tool
        calls = CallActions(self.chats, self.asking, self.tool_runs)
        self.message_actions = MessageActions(
            self.chats, self.drafts, self.replies, self.asking, self.pins, calls
        )
        self.chat_tools = ChatTools(self.chats, self.message_actions, self.tool_runs, self.notices)
        self.copies = Copies(self.chats, self.drafts, self.replies, self.notices)
        self.pin_chats = PinChats(self.chats, self.pins, self.drafts, self.models, self.replies, self.notices)
        self.refreshing = Refreshing(self.chats, self.drafts, self.pins, self.notices)
        self.endpoint = Endpoint(folders, self.worker, self.models, self.preferences, self.notices)
        self.endpoint.pins_changed.connect(self.pins.reload)
        self.exchange = Exchange(folders.database, self.chats, self.pins, self.filing, self.notices)
        self.upkeep = Upkeep(folders.database, store, self.notices)
        self.pins.erased.connect(self.upkeep.run)
        self._reconciler = Reconciler(self.chats.saved, self.worker)
        self._reconciled = False
        self._has_engine_failed = False
        self.preferences.cache_changed.connect(lambda: self.worker.submit(Configure(self.preferences.cache)))
        self.worker.broadcast.connect(self._on_event)
        self._overview = QTimer(self, singleShot=True)
        self._overview.timeout.connect(self.overview_changed)
        for signal in (
            self.chats.list_changed,
            self.pins.changed,
            self.filing.changed,
            self.models.status_changed,
        ):
            signal.connect(self._announce_overview)
        self.replies.excerpt_changed.connect(self._announce_overview)
        self.refreshing.changed.connect(self._announce_overview)
        self._garbage = GarbageCollector()

    @property
    def is_overview_due(self) -> bool:
        """Whether something has changed that `overview_changed` has yet to announce."""
        return self._overview.isActive()

    def start(self, model: str = "", crash: str = "") -> None:
        log_cache_settings(self.preferences.cache)
        self.worker.start()
        self.models.start(model, crash)
        self.endpoint.configure(self.preferences.now.endpoint)
        if self.preferences.load_notice:
            self.notices.error(self.preferences.load_notice)

    def save_all(self) -> bool:
        """False if some of what the user wrote or set is in memory alone."""
        self.drafts.save()
        are_chats_saved = self.chats.saved.save()
        are_settings_saved = self.preferences.save()
        return are_chats_saved and are_settings_saved

    def close(self) -> None:
        self.notices.confirm_deletion()
        for id in list(self.replies.streams):
            self.replies.abandon(id)
        self.tool_runs.close()
        self.downloads.close()
        self.exchange.close()
        self.refreshing.close()
        self.endpoint.close()
        self.models.cancel()
        was_engine_running = self.worker.isRunning()
        self.worker.finish()
        QCoreApplication.sendPostedEvents()  # the events that the engine sent while it ended
        self.drafts.close()
        self.unsent.close()
        self.models.close()
        self.save_all()
        self._overview.stop()
        self._reconciler.stop()
        self.faults.close()
        self.chats.saved.close()
        is_cache_erased = was_engine_running and not self._has_engine_failed
        self.upkeep.close(may_write=self.damage is None, is_cache_erased=is_cache_erased)
        self._garbage.close()

    def _announce_overview(self) -> None:
        """Drawing competes with the engine for the interpreter, so a reply's first token goes first."""
        if not self.replies.streams:
            self._overview.start(0)
        elif not self._overview.isActive():
            self._overview.start(_HEAD_START_MILLISECONDS)

    def _on_damage(self, damage: DamagedError) -> None:
        self.damage = damage

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Failed) and not event.id:
            self._has_engine_failed = True
            self.notices.error(event.message)
        elif isinstance(event, Status) and not self._reconciled:
            self._reconciled = True
            self._reconciler.start(event.cache)
