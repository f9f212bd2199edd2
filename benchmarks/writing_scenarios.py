"""Things that people ask a model to write. A client has `write` and `rewrite`."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from statistics import mean
from threading import Event

from benchmarks.clients import run_for, run_until
from benchmarks.scenarios import Written, say

BY_RATE = ("code", "proofread", "sibling", "fresh")  # compared in tokens a second
BY_SECONDS = ("fan", "choices", "interrupt", "busy")
WITH_A_PLOT = ("fresh", *BY_SECONDS)
_TOGETHER = 4


class NotMeasuredError(Exception):
    """The contender did not get into the situation that the scenario is about."""


@dataclass
class Result:
    seconds: float
    replies: list[Written] = field(default_factory=list)  # those that were written in that time
    pass_seconds: float = 0

    @property
    def tokens(self):
        return sum(reply.tokens for reply in self.replies)

    def __str__(self):
        if not self.tokens:
            return f"{self.seconds:.3f} s"
        rate = self.tokens / self.seconds
        gain = tokens_a_pass([self])
        return f"{self.tokens} tokens in {self.seconds:.2f} s, {rate:.1f} a second, {gain:.2f} a pass"


def tokens_a_pass(results):
    """How many tokens a reply gains in one pass through the model. Without speculation that is one."""
    replies = [reply for result in results for reply in result.replies]
    passes = sum(reply.tokens - reply.accepted_tokens for reply in replies)
    return sum(reply.tokens for reply in replies) / max(1, passes)


class WritingScenarios:
    def __init__(self, client, texts):
        self._client = client
        self._texts = texts

    def code(self):
        """A function is written out again with one change."""
        task = "Give this function the name `handle`. Keep the rest as it is, and answer with all of it."
        question = f"```python\n{self._texts.function_to_change}```\n{task}"
        return _from_first_token(self._client.write([say("user", question)], 256))

    def proofread(self):
        """A paragraph is written out again without its typing errors, at a usual temperature."""
        task = "Fix the spelling in the text below. Keep the rest as it is, and answer with all of it."
        question = f"{task}\n\n{self._texts.misspelled_paragraph}"
        return _from_first_token(self._client.write([say("user", question)], 256, temperature=0.7, seed=1))

    def sibling(self):
        """A question is edited slightly, so the best guess at its answer is on the other branch."""
        listing = f"```python\n{self._texts.function_to_explain}```\n"
        task = "what this function does, one step at a time."
        self._client.write([say("user", f"{listing}Describe {task}")], 160)
        return _from_first_token(self._client.rewrite([say("user", f"{listing}Please describe {task}")], 160))

    def fresh(self):
        """A story, of which nothing has been written before."""
        return _from_first_token(self._client.write([self._story("fresh")], 128, temperature=0.8, seed=1))

    def fan(self):
        """Four clients send the same new question about a document that has been read."""
        messages = [self._read_document(), self._story("fan")]
        with ThreadPoolExecutor(_TOGETHER) as pool:
            requests = [
                pool.submit(self._client.write, messages, 64, temperature=0.8, seed=seed)
                for seed in range(_TOGETHER)
            ]
        replies = [request.result() for request in requests]
        return Result(max(each.ended for each in replies) - min(each.began for each in replies), replies)

    def choices(self):
        """One client asks for four replies to a new question about that document."""
        messages = [self._read_document(), self._story("choices")]
        written = self._client.write(messages, 64, temperature=0.8, seed=1, n=_TOGETHER)
        return Result(written.ended - written.began, [written])

    def interrupt(self):
        """How long a short question waits for its first token, a second after a long reply was asked for."""
        is_measured = Event()
        with ThreadPoolExecutor(1) as pool:
            story = pool.submit(
                self._client.write, [self._story("interrupt")], 160, on_text=is_measured.is_set
            )
            time.sleep(1)
            was_over = story.done()
            written = self._client.write([say("user", "Which river runs through Cairo?")], 8)
            is_measured.set()
        story.result()
        if was_over:
            raise NotMeasuredError("over too soon")
        return Result(written.first - written.began)

    def busy(self):
        """How long the window waits for its first token while its endpoint is writing four replies."""
        opening = [say("user", f"Suggest a title for a tale of {self._texts.plots['busy']}.")]
        chat = [*opening, say("assistant", self._client.ask(opening).text)]
        self._client.settle()
        endpoint = self._client.open_endpoint()
        is_measured = Event()
        arrivals = [[] for _ in range(_TOGETHER)]

        def write_story(seed):
            def on_text():
                arrivals[seed].append(time.perf_counter())
                return is_measured.is_set()

            endpoint.write([self._story("busy")], 400, on_text, temperature=0.8, seed=seed)

        with ThreadPoolExecutor(_TOGETHER) as pool:
            stories = [pool.submit(write_story, seed) for seed in range(_TOGETHER)]
            try:
                run_until(lambda: all(arrivals) or any(story.done() for story in stories))
                pass_seconds = _seconds_between(arrivals)
                answer = self._client.revisit([*chat, say("user", "Go on.")])
                if any(story.done() for story in stories):
                    raise NotMeasuredError("not four at once")
            finally:
                is_measured.set()
                for story in stories:
                    story.result()  # raises the error of a request that failed
        return Result(answer.first_token_ms / 1000, pass_seconds=pass_seconds)

    def _story(self, scenario):
        return say("user", f"Tell me a very long story about {self._texts.plots[scenario]}.")

    def _read_document(self):
        """`fan` and `choices` share it, so that a contender reads it once in a round."""
        document = say("system", self._texts.document)
        self._client.write([document, say("user", "Answer with one word.")], 2)
        self._client.settle()
        return document


def _from_first_token(written):
    return Result(written.ended - written.first, [written])


def _seconds_between(arrivals):
    """Watch the replies for a moment. The time from one token of a reply to its next is one pass."""
    began = time.perf_counter()
    run_for(1.5)
    recent = [[moment for moment in moments if moment > began] for moments in arrivals]
    if min(map(len, recent)) < 2:
        raise NotMeasuredError("not four at once")
    return mean((moments[-1] - moments[0]) / (len(moments) - 1) for moments in recent)
