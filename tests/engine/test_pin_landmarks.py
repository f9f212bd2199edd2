"""A pin of many files, under a model whose checkpoints are too dear to take after each."""

from dataclasses import replace

from engine.messages import Message, Text
from tests.engine.test_checkpoints import dear, files  # noqa: F401
from tests.models import prose
from tests.rig import chat, extend

FILE_TOKENS = 1000
FILE_COUNT = 16


def folder(last_seed):
    parts = tuple(Text(prose(FILE_TOKENS, seed)) for seed in [*range(FILE_COUNT - 1), last_seed])
    return extend(chat(), Message(f"folder {last_seed}", "system", parts))


def evaluated(engine):
    return sum(sum(counts.values()) for counts in engine.seen.passes)


def test_a_change_to_the_last_file_reads_only_the_end_again(dear):  # noqa: F811
    engine = dear(context=24576)
    pin = engine.pin(folder("old"))
    before = evaluated(engine)
    engine.do(replace(pin, chat=folder("new"), new=False))
    assert before > FILE_COUNT * FILE_TOKENS
    assert FILE_TOKENS < evaluated(engine) - before < 7 * FILE_TOKENS
