"""A view of the engine's work, for tests and benchmarks."""

from collections.abc import Mapping

from engine.commands import Generate
from engine.native.context import Logits, Run
from engine.native.vocab import Vocab


class Observer:
    """It is called on the engine's thread. This one does nothing."""

    def on_pass(self, runs: Mapping[str, Run]) -> None:
        """Before each pass through the model, with each request's tokens by its id. Idle work has no id."""

    def before_sample(self, request: Generate, vocab: Vocab, logits: Logits) -> None:
        """A token of a reply is about to be sampled. Changing the logits dictates it."""

    def on_sample(self, id: str, logits: Logits, token: int) -> None:
        """A token of a reply has been sampled. The next pass overwrites the logits."""
