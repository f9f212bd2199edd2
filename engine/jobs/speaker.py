"""From each row of logits to a token of a reply, and on to its events."""

from collections.abc import Callable

import numpy as np

from engine.calls.parser import CallParser, Prose
from engine.commands import Generate
from engine.constraints.constraint import Constraint
from engine.constraints.rules import ReplyRules
from engine.errors import RefusedError
from engine.events import Delta
from engine.messages import Message
from engine.model import Model
from engine.native.context import Logits
from engine.native.sampler import Sampler
from engine.native.vocab import Vocab
from engine.output.logprobs import logprob_of
from engine.output.stream import ReplyStream
from engine.prompt.prompter import Prompt


class Speaker:
    """Each token is parsed as soon as it is sampled, since it may begin a call and so constrain the next.

    That happens in the middle of a pass that other replies share. An error is therefore kept, not raised.
    """

    def __init__(
        self, model: Model, request: Generate, prompt: Prompt, emit: Callable[[Delta], None]
    ) -> None:
        """The prompt is without any reply that is being continued."""
        self.written_tokens = 0
        self.has_ended = False
        self.error: Exception | None = None
        self._model = model
        self._request = request
        self._bias = _bias_by_token(request, model.vocab)
        self._must_go_on = request.must_go_on
        prompter = model.prompter
        begun = request.begun or Message.of("", "assistant", "")
        if begun.calls:
            raise RefusedError("A reply that has called a tool cannot be continued. Send the tool's result.")
        frame = prompter.frame_after(prompt, request.chat.thinking)
        self._rules = ReplyRules(request, prompter.template.tool_style, frame, model.compiler)
        self.constraint = Constraint(model.compiler, model.vocab)
        grammar = self._rules.from_the_start()
        if grammar and not self.constraint.begin(grammar, prompter.written(prompt, begun)):
            raise RefusedError(
                "The reply that is to be continued does not fit the schema or the choice of tool."
            )
        self.stream = ReplyStream(request, begun, prompter.splitter_after(prompt, begun), self._parser, emit)

    def sample(self, pick: Sampler, logits: Logits) -> int:
        """It may change the logits."""
        request = self._request
        vocab = self._model.vocab
        observer = self._model.decoder.observer
        observer.before_sample(request, vocab, logits)
        unchanged = logits if request.top_logprobs is None else logits.copy()
        if self._bias:
            logits[list(self._bias)] += np.fromiter(self._bias.values(), np.float32)
        if self._must_go_on:
            logits[vocab.endings] = -np.inf
        token = pick(logits)
        observer.on_sample(request.id, logits, token)
        try:
            if not self.has_ended:  # the pass may sample further, past a stop string
                self._say(token, unchanged)
        except Exception as error:
            self.error = error
            self.has_ended = True
        return token

    def _say(self, token: int, logits: Logits) -> None:
        vocab = self._model.vocab
        self.constraint.accept(token)
        if vocab.ends_reply(token):
            self.has_ended = True
            return
        self.written_tokens += 1
        piece = self._model.prompter.tokenizer.visible(token, has_tools=self._rules.calls is not None)
        if piece.strip():
            self._must_go_on = False
        alternatives = self._request.top_logprobs
        self.stream.feed(
            piece, None if alternatives is None else logprob_of(token, logits, alternatives, vocab)
        )
        self.has_ended = bool(self.stream.stop_string)

    def _parser(self, prose: Prose) -> CallParser | None:
        calls = self._rules.calls
        if calls is None:
            return None
        return CallParser(calls.format, calls.schemas, prose, self._begin_calls, self._rules.is_prose_free)

    def _begin_calls(self, written: str) -> bool:
        return self.constraint.is_active or self.constraint.begin(self._rules.from_a_trigger(), written)


def _bias_by_token(request: Generate, vocab: Vocab) -> dict[int, float]:
    bias: dict[int, float] = {}
    for target, amount in request.logit_bias:
        for token in vocab.tokenize(target) if isinstance(target, str) else [target]:
            if not 0 <= token < vocab.size:
                raise RefusedError(f"There is a bias for token {token}, but the last is {vocab.size - 1}.")
            bias[token] = bias.get(token, 0) + amount
    return bias
