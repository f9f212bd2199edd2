"""A model on an OpenAI-compatible server. Nothing is sent to it but the replies that the user asks for."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

import keyring
import openai
from keyring.errors import KeyringError

from engine.chat import Remote
from engine.commands import Generate
from engine.errors import EngineError, RefusedError
from engine.events import CallDelta, Delta, Ending, Event, Finished, ReplyStats, Totals
from engine.output.formats import THINK
from engine.output.reasoning import ReasoningSplitter
from engine.output.stop_strings import StopFilter
from engine.remote_body import body_of

_SERVICE = "Branchline"
_ENDINGS = {None: Ending.STOPPED, "length": Ending.MAX_TOKENS}  # by the server's finish reason


def store_key(url: str, key: str) -> None:
    """An empty key deletes the one that is there."""
    with _keyring():
        if key:
            keyring.set_password(_SERVICE, url, key)
        elif keyring.get_password(_SERVICE, url):
            keyring.delete_password(_SERVICE, url)


def list_models(remote: Remote, key: str) -> list[str]:
    with _explained(remote), _client(remote, key) as client:
        return [model.id for model in client.models.list(timeout=15)]


class RemoteReply:
    """A thread of its own reads the stream, so that the engine's thread never waits for the server."""

    def __init__(
        self, remote: Remote, request: Generate, totals: Totals, emit: Callable[[Event], None]
    ) -> None:
        if any(adapter.scale for adapter in request.chat.steering):
            raise RefusedError(
                "This chat has adapters, which a remote model cannot use. Remove them in its settings."
            )
        self._remote = remote
        self._request = request
        self._body = body_of(request)
        self._totals = totals
        self._emit = emit
        self._arrivals: SimpleQueue[Any] = SimpleQueue()  # chunks, and at the end an error or None
        self._stream: Any = None
        self._is_over = False  # tells the reading thread that nobody takes its chunks any more
        self._splitter = ReasoningSplitter(THINK, answer=request.begun.text if request.begun else "")
        # A server would also look for these in the reasoning, and some take only four.
        self._stop_filter = StopFilter(request.stop_strings)
        self._open_call: int | None = None  # the index of the call whose arguments are arriving
        self._usage: Any = None
        self._finish_reason: str | None = None
        self._pieces = 0  # stands for the tokens if the server does not count them
        self._first_token_at = 0.0

    def run(self) -> Generator[None, None, Finished]:
        """Each step passes on what has arrived, which may be nothing. No step blocks."""
        began = time.perf_counter()
        threading.Thread(target=self._receive, name="remote", daemon=True).start()
        try:
            while not self._request.stop.is_set():
                yield
                has_ended = self._drain()
                if has_ended:
                    break
        finally:
            self._is_over = True
            thought, answer = self._splitter.finish()
            is_complete = self._finish_reason not in _ENDINGS
            last_pieces = self._end_call() if is_complete else ()
            self._emit(Delta(self._request.id, thought, self._stop_filter.feed(answer, True), last_pieces))
            if self._stream is not None and self._finish_reason is None:
                with suppress(Exception):
                    self._stream.close()
        return Finished(self._request.id, self._finish(began))

    def _drain(self) -> bool:
        """Returns whether the stream has ended. What arrives meanwhile is left for the next step."""
        for _ in range(self._arrivals.qsize()):
            arrival = self._arrivals.get_nowait()
            if arrival is None or isinstance(arrival, Exception):
                self._check_end(arrival)
                return True
            self._take(arrival)
            if self._stop_filter.found:
                return True
        return False

    def _check_end(self, error: Exception | None) -> None:
        if self._request.stop.is_set():  # Stop cuts the stream short, which is no failure
            return
        if error:
            raise error
        if not self._finish_reason:
            raise EngineError(f"{self._remote.host} broke off in the middle of the reply.")

    def _take(self, chunk: Any) -> None:
        self._usage = chunk.usage or self._usage
        for choice in chunk.choices or ():
            self._finish_reason = choice.finish_reason or self._finish_reason
            delta = choice.delta
            thought = getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None) or ""
            calls = tuple(piece for call in delta.tool_calls or () for piece in self._pieces_of(call))
            if thought or delta.content or calls:
                self._first_token_at = self._first_token_at or time.perf_counter()
                self._pieces += 1
                tagged_thought, answer = self._splitter.feed(delta.content or "")
                answer = self._stop_filter.feed(answer)
                self._emit(Delta(self._request.id, thought + tagged_thought, answer, calls))

    def _pieces_of(self, call: Any) -> tuple[CallDelta, ...]:
        """A server does not say that a call is complete, except by beginning the next."""
        index = call.index or 0
        ended = self._end_call() if index != self._open_call else ()
        self._open_call = index
        function = call.function
        name, arguments = (function.name, function.arguments) if function else ("", "")
        return (*ended, CallDelta(index, arguments or "", call.id or "", name or ""))

    def _end_call(self) -> tuple[CallDelta, ...]:
        return () if self._open_call is None else (CallDelta(self._open_call, "", is_last=True),)

    def _finish(self, began: float) -> ReplyStats:
        """Adds the reply's figures to the totals, and returns them."""
        ended = time.perf_counter()
        first_token_at = self._first_token_at or ended
        usage = self._usage
        stop_string = self._stop_filter.found
        cached = getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", None)
        read = (usage.prompt_tokens if usage else 0) - (cached or 0)
        if cached is not None:
            self._totals.reused_tokens += cached
            self._totals.read_tokens += read
        return ReplyStats(
            model=f"{self._remote.model} on {self._remote.host}",
            ending=Ending.COMPLETE if stop_string else _ENDINGS.get(self._finish_reason, Ending.COMPLETE),
            seed=self._request.sampling.seed,
            reused_tokens=cached or 0,
            read_tokens=read,
            written_tokens=usage.completion_tokens if usage else self._pieces,
            first_token_seconds=first_token_at - began,
            writing_seconds=ended - first_token_at,
            reuse_is_known=cached is not None,
            stop_string=stop_string,
        )

    def _receive(self) -> None:
        try:
            with _keyring():
                key = keyring.get_password(_SERVICE, self._remote.url) if self._remote.has_key else ""
            with _explained(self._remote), _client(self._remote, key or "") as client:
                self._stream = client.chat.completions.create(
                    model=self._remote.model,
                    stream=True,
                    messages=self._body["messages"],
                    extra_body=self._body,
                )
                for chunk in self._stream:
                    if self._is_over or self._request.stop.is_set():
                        break
                    self._arrivals.put(chunk)
            self._arrivals.put(None)
        except Exception as error:
            self._arrivals.put(error)


def _client(remote: Remote, key: str) -> openai.OpenAI:
    """It takes nothing from the OPENAI_ variables, which are meant for another server."""
    headers: Any = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
    return openai.OpenAI(base_url=remote.url, api_key=key or "none", max_retries=0, default_headers=headers)


@contextmanager
def _keyring() -> Iterator[None]:
    try:
        yield
    except KeyringError as error:
        raise EngineError(f"The system keyring, where keys are kept, cannot be used: {error}") from error


@contextmanager
def _explained(remote: Remote) -> Iterator[None]:
    try:
        yield
    except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
        raise EngineError(
            f"{remote.host} refused the API key. Add the server again with the right one."
        ) from error
    except openai.RateLimitError as error:
        raise EngineError(f"{remote.host} is limiting requests. Wait a little, and try again.") from error
    except openai.APIStatusError as error:
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        raise EngineError(f"{remote.host} answered {error.status_code}: {str(said)[:400]}") from error
    except Exception as error:  # the client's errors and its HTTP library's share no base
        cause = error.__cause__ or error
        raise EngineError(f"The connection to {remote.host} failed or broke off: {cause}") from error
