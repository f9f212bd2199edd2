"""Facts from a chat's first turn that are still answered after it has outgrown the context.

The same chat is asked with its summary, and with trimming alone. Nothing is timed.
"""

import argparse
from dataclasses import dataclass, replace
from uuid import uuid4

from benchmarks.small_talk import TURNS
from benchmarks.subjects import MODEL_HELP, ask, subject
from engine.chat import ModelOptions
from engine.commands import Estimate
from engine.events import Summarized
from tests.rig import Rig, chat, extend, turn

ANSWER_TOKENS = 24


@dataclass(frozen=True)
class Story:
    opening: str
    questions: dict[str, str]  # each with a text that a right answer holds


STORIES = (
    Story(
        "I am moving to Tromsø on 14 March to work at a bakery called Solbrød. My landlord is Henrik Aasen, "
        "the rent is 9,400 kroner, and I am bringing my parrot, Biscuit. Just say that you have noted this.",
        {
            "Which city am I moving to?": "troms",
            "On which date am I moving?": "14",
            "What is the bakery called?": "solbr",
            "Who is my landlord?": "henrik",
            "How much is my rent?": "9400",
            "What is my parrot's name?": "biscuit",
        },
    ),
    Story(
        "Some background first. Our service is named Kestrel, it is written in Elixir, and it listens on "
        "port 7341. Priya Raman is on call, the release is due in October, and the staging server is called "
        "marmot. Just say that you have noted this.",
        {
            "What is our service named?": "kestrel",
            "Which language is our service written in?": "elixir",
            "Which port does our service listen on?": "7341",
            "Who is on call?": "priya",
            "In which month is our release due?": "october",
            "What is our staging server called?": "marmot",
        },
    ),
)


def rest(rig, conversation):
    """The user is idle in a chat that is in use. Returns it with any summary that came of that."""
    rig.events.clear()
    rig.do(Estimate(uuid4().hex, conversation, turn("user", ""), True, is_changed=True, summarizes=True))
    told = [event.summary for event in rig.events if isinstance(event, Summarized)]
    return replace(conversation, summary=told[-1]) if told else conversation


def measure(rig, story):
    conversation = extend(chat(), turn("user", story.opening), turn("assistant", "Noted."))
    summaries = 0
    for question, answer in TURNS.items():
        longer = extend(conversation, turn("user", question), turn("assistant", answer))
        conversation = rest(rig, longer)
        if conversation.summary != longer.summary:
            summaries += 1
            print(f"Summary {summaries}: {conversation.summary.text}", flush=True)
    whole = replace(conversation, summary=None)
    print(f"{len(rig.model.prompter.build(whole).symbols):,} tokens, {len(story.questions)} facts")
    print(f"After {summaries} summaries: {count_answered(rig, conversation, story)}", flush=True)
    print(f"After trimming: {count_answered(rig, whole, story)}", flush=True)


def count_answered(rig, conversation, story):
    return sum(is_answered(rig, conversation, *pair) for pair in story.questions.items())


def is_answered(rig, conversation, question, expected):
    """Each question has a branch of its own, so no answer helps another."""
    answered, _ = ask(rig, conversation, question, ANSWER_TOKENS)
    print(f"  {question} {answered.messages[-1].text!r}", flush=True)
    return expected in answered.messages[-1].text.lower().replace(",", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="starter", help=MODEL_HELP)
    parser.add_argument("--context", type=int, default=1024)
    parser.add_argument("--stories", type=int, nargs="+", default=range(len(STORIES)), help="from 0")
    parser.add_argument("--threads", type=int, default=0)
    arguments = parser.parse_args()
    with subject(arguments.model) as (path, folder):
        rig = Rig(path, folder / "cache", ModelOptions(arguments.context, threads=arguments.threads))
        for index in arguments.stories:
            measure(rig, STORIES[index])
        rig.close()
