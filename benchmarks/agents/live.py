"""One agent at work on the tasks, and whether the endpoint stayed warm for it."""

import tempfile
from itertools import dropwhile, takewhile
from pathlib import Path

from app.api.setups import Connection
from benchmarks.agents import agents
from benchmarks.agents.model import CONTEXT, template
from benchmarks.agents.recording import recording
from benchmarks.agents.tasks import FINISHED, TASKS, reply_to
from engine.chat import ModelOptions
from engine.messages import segments_of
from tests.qwen import CountingDictation
from tests.service import served

SLACK_TOKENS = 64
_KEY = "a key"


class _Model(CountingDictation):
    def __init__(self, agent):
        super().__init__(lambda request: reply_to(request.chat, agent, self.task))
        self.task = None
        self.new_tokens = {}  # by each request's id

    def before_sample(self, request, vocab, logits):
        if request.id not in self.new_tokens:
            segments = segments_of(_new_messages(request.chat.messages))
            self.new_tokens[request.id] = sum(len(vocab.tokenize(segment.content)) for segment in segments)
        super().before_sample(request, vocab, logits)


def _new_messages(messages):
    """Those after the last reply. If there is none, all but the system prompt."""
    if any(message.role == "assistant" for message in messages):
        return takewhile(lambda message: message.role != "assistant", reversed(messages))
    return dropwhile(lambda message: message.role == "system", messages)


def run_tasks(agent, model_path, folder, threads):
    """Prints each request, and returns what went wrong."""
    model = _Model(agent)
    options = ModelOptions(context=CONTEXT, threads=threads, template=template().read_text("utf-8"))
    problems = []
    with (
        tempfile.TemporaryDirectory(dir=folder) as scratch,
        served(model_path, Path(scratch, "data"), options, model, speculates=True, api_key=_KEY) as url,
        recording(url, folder / f"{agent.program}.jsonl") as relay,
    ):
        work = Path(scratch, "work")
        work.mkdir()
        for task in TASKS:
            task.prepare(work)
        for task in TASKS:
            model.task = task
            connection = Connection(relay, _KEY, model_path.stem, CONTEXT)
            printed = agents.run(agent, task.text, folder, Path(scratch, "home"), work, connection)
            if FINISHED not in printed or not task.is_done(work):
                problems.append(f"{agent.name} did not finish the {task.name} task")
    if model.overruled:
        problems.append(f"{agent.name} has a tool that refuses a dictated call")
    return problems + _report(agent, model)


def _report(agent, model):
    """The first request with tools is cold, and so is the first side request."""
    problems = []
    kinds_seen = set()
    for number, request in enumerate(model.requests.values(), 1):
        kind = "turn" if request.chat.tools else "side request"
        read = model.evaluated_by_id[request.id]
        new = model.new_tokens[request.id]
        verdict = "cold" if kind not in kinds_seen else "ok" if read <= new + SLACK_TOKENS else "TOO MANY"
        kinds_seen.add(kind)
        print(f"{agent.name:12}{number:3} {kind:13}{new:7,} new {read:7,} read  {verdict}", flush=True)
        if verdict == "TOO MANY":
            problems.append(
                f"Request {number} of {agent.name} read {read:,} tokens, of which {new:,} were new"
            )
    return problems
