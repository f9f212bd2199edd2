"""A model on an OpenAI-compatible server. Nothing is sent to it but the replies that the user asks for."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from queue import Empty, SimpleQueue
from typing import Any

import keyring
import openai
from keyring.errors import KeyringError

from engine.chat import Chat, Remote
from engine.commands import Generate
from engine.errors import EngineError, RefusedError
from engine.events import Delta, Ending, Event, Finished, ReplyStats, Totals
from engine.images import data_url
from engine.messages import Message, segments_of
from engine.output.formats import THINK
from engine.output.reasoning import ReasoningSplitter

_SERVICE = "Branchline"
_POLL_SECONDS = 0.02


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
    """A thread of its own reads the stream, so that a silent server cannot hold up Stop."""

    def __init__(
        self, remote: Remote, request: Generate, totals: Totals, emit: Callable[[Event], None]
    ) -> None:
        if any(adapter.scale for adapter in request.chat.steering):
            raise RefusedError(
                "This chat has adapters, which a remote model cannot use. Remove them in its settings."
            )
        self._remote, self._request, self._totals, self._emit = remote, request, totals, emit
        self._chunks: SimpleQueue[Any] = SimpleQueue()  # then an error, or None
        self._stream: Any = None

    def run(self) -> Generator[None, None, Finished]:
        request, began, first = self._request, time.perf_counter(), 0.0
        threading.Thread(target=self._receive, name="remote", daemon=True).start()
        splitter = ReasoningSplitter(THINK, answer=request.begun.text if request.begun else "")
        usage, reason, pieces = None, None, 0
        try:
            while not request.stop.is_set():
                yield
                try:
                    chunk = self._chunks.get(timeout=_POLL_SECONDS)
                except Empty:
                    continue
                if chunk is None or isinstance(chunk, Exception):
                    if request.stop.is_set() or (chunk is None and reason):  # Stop ends the stream too
                        break
                    raise chunk or EngineError(f"{self._remote.host} broke off in the middle of the reply.")
                usage = chunk.usage or usage
                for choice in chunk.choices or ():
                    reason, delta = choice.finish_reason or reason, choice.delta
                    thought = (
                        getattr(delta, "reasoning_content", None) or getattr(delta, "reasoning", None) or ""
                    )
                    if thought or delta.content:
                        first, pieces = first or time.perf_counter(), pieces + 1
                        tagged, answer = splitter.feed(delta.content or "")
                        self._emit(Delta(request.id, thought + tagged, answer))
        finally:
            self._emit(Delta(request.id, *splitter.finish()))
            if self._stream is not None and reason is None:
                with suppress(Exception):
                    self._stream.close()
        ending = {None: Ending.STOPPED, "length": Ending.MAX_TOKENS}.get(reason, Ending.COMPLETE)
        return Finished(request.id, self._stats(ending, usage, pieces, began, first or time.perf_counter()))

    def _stats(self, ending: Ending, usage: Any, pieces: int, began: float, first: float) -> ReplyStats:
        cached = getattr(getattr(usage, "prompt_tokens_details", None), "cached_tokens", None)
        read = (usage.prompt_tokens if usage else 0) - (cached or 0)
        if cached is not None:
            self._totals.reused_tokens += cached
            self._totals.read_tokens += read
        return ReplyStats(
            model=f"{self._remote.model} on {self._remote.host}",
            ending=ending,
            seed=self._request.sampling.seed,
            reused_tokens=cached or 0,
            read_tokens=read,
            written_tokens=usage.completion_tokens if usage else pieces,
            first_token_seconds=first - began,
            writing_seconds=time.perf_counter() - first,
            reuse_is_known=cached is not None,
        )

    def _receive(self) -> None:
        try:
            with _keyring():
                key = keyring.get_password(_SERVICE, self._remote.url) if self._remote.has_key else ""
            with _explained(self._remote), _client(self._remote, key or "") as client:
                self._stream = client.chat.completions.create(
                    model=self._remote.model, stream=True, **_body(self._request)
                )
                for chunk in self._stream:
                    if self._request.stop.is_set():
                        break
                    self._chunks.put(chunk)
            self._chunks.put(None)
        except Exception as error:
            self._chunks.put(error)


def _body(request: Generate) -> dict[str, Any]:
    """What the user did not choose is left to the server, which knows its model."""
    sampling = request.sampling
    extra = sampling.chosen_settings()
    if "repeat_penalty" in extra:  # llama-server has this name, and vLLM and SGLang the other
        extra["repetition_penalty"] = extra["repeat_penalty"]
    if request.chat.thinking and request.chat.effort:
        extra["reasoning_effort"] = request.chat.effort
    if not request.chat.thinking:
        extra["chat_template_kwargs"] = {"enable_thinking": False}
    if begun := request.begun if request.begun and request.begun.text else None:
        extra |= {"continue_final_message": True, "add_generation_prompt": False}
    return {
        "messages": list(_messages(request.chat, begun)),
        "stream_options": {"include_usage": True},
        "max_tokens": sampling.max_tokens or openai.omit,
        "seed": sampling.seed if sampling.seed >= 0 else openai.omit,
        "extra_body": extra,
    }


def _messages(chat: Chat, begun: Message | None) -> Iterator[dict[str, Any]]:
    messages = (*chat.messages, begun) if begun else chat.messages
    segments = [segment for segment in segments_of(messages) if segment.image or segment.content.strip()]
    for role, same in groupby(segments, lambda segment: segment.role):
        group = list(same)
        images = [
            {"type": "image_url", "image_url": {"url": data_url(segment.image)}}
            for segment in group
            if segment.image
        ]
        text = "\n\n".join(segment.content for segment in group if segment.content)
        message = {"role": role, "content": [*images, {"type": "text", "text": text}] if images else text}
        yield message | ({"reasoning_content": group[-1].reasoning} if group[-1].reasoning else {})


def _client(remote: Remote, key: str) -> openai.OpenAI:
    """Nothing from the OPENAI_ variables, which are meant for another server."""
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
