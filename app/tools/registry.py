"""The servers that the user has added: their records, their state, and asking them for things."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from msgspec.structs import replace

from app.settings import Settings
from app.store.records import new_id
from app.store.tool_values import ServerRecord, ToolLimits, ToolRecord
from app.tools import secrets
from app.tools.calls import Result
from app.tools.config import ServerConfig, checked
from app.tools.definitions import fingerprint
from app.tools.errors import ToolError
from app.tools.servers import Servers


class SettingsKeeper(Protocol):
    now: Settings

    def change(self, **changes: Any) -> None: ...


@dataclass(frozen=True)
class ServerState:
    stage: Literal["idle", "starting", "running", "failed"] = "idle"
    problem: str = ""


class Registry:
    """It belongs to one thread. `post` brings a function to that thread from any other."""

    def __init__(
        self,
        settings: SettingsKeeper,
        post: Callable[[Callable[[], object]], object],
        on_change: Callable[[], object],
    ) -> None:
        self._settings = settings
        self._post = post
        self._on_change = on_change
        self._running = Servers()
        self._states: dict[str, ServerState] = {}

    @property
    def servers(self) -> tuple[ServerRecord, ...]:
        return self._settings.now.tool_servers

    @property
    def limits(self) -> ToolLimits:
        return self._settings.now.tool_limits

    def find(self, id: str) -> ServerRecord | None:
        return next((server for server in self.servers if server.id == id), None)

    def state_of(self, id: str) -> ServerState:
        return self._states.get(id, ServerState())

    def add(self, configs: Mapping[str, ServerConfig]) -> None:
        """All or none. They are started, to learn their tools."""
        ready = {name.strip(): self._checked(name, config) for name, config in configs.items()}
        added = [secrets.put_away(new_id(), name, config) for name, config in ready.items()]
        self._store(*self.servers, *added)
        for server in added:
            if not ready[server.name].disabled:
                self.connect(server.id)

    def edit(self, old: ServerRecord, name: str, config: ServerConfig) -> None:
        new = secrets.put_away(old.id, name.strip(), self._checked(name, config, old.id))
        secrets.forget(old, kept=new.secrets)
        self.stop(old.id)
        self._replace(replace(new, tools=old.tools, approvals=old.approvals))
        self.connect(old.id)

    def remove(self, server: ServerRecord) -> None:
        self.stop(server.id)
        self._store(*(each for each in self.servers if each.id != server.id))
        secrets.forget(server)

    def stop(self, id: str) -> None:
        self._running.stop(id)
        self._states.pop(id, None)
        self._on_change()

    def allow(self, tool: ToolRecord, is_allowed: bool) -> None:
        """In every chat, for as long as its definition stays the same."""
        if server := self.find(tool.server_id):
            own = {fingerprint(tool)}
            approvals = {*server.approvals} | own if is_allowed else {*server.approvals} - own
            self._replace(replace(server, approvals=tuple(sorted(approvals))))

    def connect(self, id: str, then: Callable[[str], object] = lambda problem: None) -> None:
        """Start the server if need be, and take in its tools as they are now."""
        server = self.find(id)
        assert server is not None
        if self.state_of(id).stage in ("idle", "failed"):
            self._states[id] = ServerState("starting")
            self._on_change()
        asked_in = self._states[id]

        def take(future: Future[tuple[ToolRecord, ...]]) -> None:
            problem = _problem_of(future)
            if self._states.get(id) is asked_in and (now := self.find(id)):  # or it was stopped meanwhile
                self._states[id] = ServerState("failed" if problem else "running", problem)
                self._replace(now if problem else replace(now, tools=future.result()))
            then(problem)

        self._when_done(self._running.list_tools(server), take)

    def call(
        self,
        server: ServerRecord,
        tool: ToolRecord,
        arguments: dict[str, Any],
        then: Callable[[Result], object],
    ) -> Future[Result]:
        def take(future: Future[Result]) -> None:
            if future.exception() and server.id in self._states:
                self._states[server.id] = ServerState("failed", _problem_of(future))
                self._on_change()
            then(_result_of(future))

        future = self._running.call(server, tool.own_name, arguments, self.limits.call_seconds)
        self._when_done(future, take)
        return future

    def run_here(self, work: Callable[[], Result], then: Callable[[Result], object]) -> Future[Result]:
        future = self._running.run_here(work)
        self._when_done(future, lambda done: then(_result_of(done)))
        return future

    def close(self) -> None:
        self._post = lambda _: None
        self._running.close()

    def _when_done(self, future: Future[Any], then: Callable[[Future[Any]], object]) -> None:
        future.add_done_callback(lambda _: future.cancelled() or self._post(lambda: then(future)))

    def _checked(self, name: str, config: ServerConfig, own_id: str = "") -> ServerConfig:
        if any(server.name == name.strip() and server.id != own_id for server in self.servers):
            raise ToolError(f"There is already a server named '{name}'. Edit that one, or use another name.")
        return checked(name, config)

    def _replace(self, server: ServerRecord) -> None:
        self._store(*(server if each.id == server.id else each for each in self.servers))

    def _store(self, *servers: ServerRecord) -> None:
        self._settings.change(tool_servers=servers)
        self._on_change()


def _problem_of(future: Future[Any]) -> str:
    error = future.exception()
    return (str(error) or repr(error)) if error else ""


def _result_of(future: Future[Result]) -> Result:
    return Result(_problem_of(future), is_error=True) if future.exception() else future.result()
