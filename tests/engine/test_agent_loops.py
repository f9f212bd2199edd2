"""Loops of tool calls on models with dear checkpoints, and with real templates. Tokens are counted."""

from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest
from msgspec import structs

from engine.commands import Priority
from engine.messages import Message, Reasoning, Text
from tests.engine.calling import TOOLS, answered, as_written, source_of
from tests.engine.test_checkpoints import dear, files  # noqa: F401
from tests.models import prose
from tests.rig import ROUNDING, chat, extend

# Each has the reasoning that its model writes before a call.
TEMPLATES = {
    "Qwen3.5-4B": "$\n</think>\n\n",
    "google-gemma-4-31B-it": "<|channel>thought\n$\n<channel|>",
    "openai-gpt-oss-120b": "<|channel|>analysis<|message|>$<|end|>",
}


class Agent:
    def __init__(self, rig, upstream, name):
        self.rig = rig
        source = source_of(upstream, name)
        rig.load(rig.path, template=source, context=16384)
        self.raw = TEMPLATES[name].replace("$", prose(80, 0)) + as_written(
            source, ("edit_all", {"path": "a"})
        )
        self.opening = replace(chat(prose(5200, "rules")), tools=TOOLS)

    def task(self, seed):
        """As some agents send it: a reminder that differs each time, and then the task."""
        return extend(
            self.opening, Message(uuid4().hex, "user", (Text(prose(40, seed)), Text(prose(20, -seed))))
        )

    def step(self, conversation):
        self.rig.seen.say(self.raw)
        answer = self.rig.reply(conversation, max_tokens=500, idle=False, priority=Priority.PROGRAM)
        assert len(answer.calls) == 1
        return answer

    def length(self, conversation):
        return len(self.rig.model.prompter.build(conversation).symbols)


def without_reasoning(conversation):
    *earlier, reply = conversation.messages
    parts = tuple(part for part in reply.parts if not isinstance(part, Reasoning))
    return replace(conversation, messages=(*earlier, structs.replace(reply, parts=parts)))


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_turn_reads_only_what_is_new_and_a_second_task_keeps_the_tools(dear, upstream, name):  # noqa: F811
    agent = Agent(dear(), upstream, name)
    conversation = agent.task(1)
    answer = agent.step(conversation)
    for turn in range(10):
        before = agent.length(conversation)
        sent_back = without_reasoning(answer.chat) if turn % 2 else answer.chat
        conversation = answered(sent_back, prose(300, turn))
        answer = agent.step(conversation)
        assert answer.evaluated <= agent.length(conversation) - before + 32
    second = agent.task(2)
    warm = agent.step(second)
    assert warm.evaluated < 150
    agent.rig.configure(ram_mib=0, disk_mib=0)
    agent.rig.empty_the_context()
    cold = agent.step(second)
    assert cold.evaluated > 5000
    np.testing.assert_allclose(warm.logits[0], cold.logits[0], atol=ROUNDING)


def test_a_reply_that_comes_back_as_it_was_written_is_not_read_again(dear, upstream):  # noqa: F811
    agent = Agent(dear(), upstream, "Qwen3.5-4B")
    answer = agent.step(agent.task(1))
    assert agent.step(answered(answer.chat, prose(100, 1))).evaluated < 100 + 64
