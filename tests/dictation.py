"""Making a real model write a given text, through its sampler, its constraint and its parser."""

from collections import deque

from engine.observer import Observer

# Far above any logit, and any bias.
_CERTAIN = 1000


class Dictation(Observer):
    """A reply that has no text queued, or whose constraint refuses a token, goes on as the model likes."""

    def __init__(self, choose=None):
        """`choose` is given each request, and returns its raw reply or None. By default `say` decides."""
        self._queued = deque()
        self._choose = choose or (lambda request: self._queued.popleft() if self._queued else None)
        self._left = {}  # the tokens to come, by each request's id
        self.overruled = set()  # the ids of the requests whose text was not allowed

    def say(self, *raw_replies):
        self._queued.extend(raw_replies)

    def before_sample(self, request, vocab, logits):
        if request.id not in self._left:
            text = self._choose(request)
            self._left[request.id] = deque() if text is None else deque([*vocab.tokenize(text), vocab.eos])
        if left := self._left[request.id]:
            logits[left[0]] += _CERTAIN

    def on_sample(self, id, logits, token):
        left = self._left.get(id)
        if left and left.popleft() != token:
            self.overruled.add(id)
            left.clear()
