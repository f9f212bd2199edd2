"""A model that writes what it is told in Qwen3.5's format, and counts what it reads."""

from collections import Counter

from tests.dictation import Dictation

TEMPLATE = "templates/Qwen3.5-4B.jinja"  # in the engine's source package


def call(name, **arguments):
    """As Qwen3.5 writes one."""
    parameters = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items())
    return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>"


def thought(reasoning, *rest):
    """The template has opened the reasoning already."""
    return f"{reasoning}\n</think>\n\n" + "\n".join(rest)


class CountingDictation(Dictation):
    """It notes each request, and counts the tokens that are evaluated before its first is written."""

    def __init__(self, choose=None):
        super().__init__(choose)
        self.requests = {}
        self.evaluated_by_id = Counter()

    @property
    def last_request(self):
        return list(self.requests.values())[-1]

    @property
    def evaluated(self):
        """For the last request."""
        return self.evaluated_by_id[self.last_request.id]

    def on_pass(self, runs):
        self.evaluated_by_id.update(
            {id: len(run.tokens) for id, run in runs.items() if id not in self.requests}
        )

    def before_sample(self, request, vocab, logits):
        self.requests[request.id] = request
        super().before_sample(request, vocab, logits)
