"""Users' files have types of their own, which must keep their bytes and hold what the engine gives."""

from dataclasses import fields
from typing import get_args

import msgspec
import pytest

from app.store import values
from app.store.conversion import converted
from engine import chat, events

FIGURES_OF_FORMAT_1 = (
    b'{"model":"m","ending":"max_tokens","seed":7,"reused_tokens":100,"read_tokens":20,"written_tokens":8,'
    b'"first_token_seconds":0.05,"writing_seconds":0.2,"ahead_tokens":3,"left_out":[1,2],"miss":"edited",'
    b'"miss_turn":1,"reuse_is_known":true}'
)


def test_figures_from_before_speculation_open_and_are_only_added_to():
    stats = msgspec.json.decode(FIGURES_OF_FORMAT_1, type=values.StatsRecord)
    added = b',"proposed_tokens":0,"accepted_tokens":0}'
    assert msgspec.json.encode(stats) == FIGURES_OF_FORMAT_1[:-1] + added


def test_the_counts_of_speculation_are_stored():
    stats = events.ReplyStats(
        "m", events.Ending.COMPLETE, 1, 2, 3, 4, 1, 1, proposed_tokens=9, accepted_tokens=5
    )
    stored = converted(stats, values.StatsRecord)
    assert (stored.proposed_tokens, stored.accepted_tokens) == (9, 5)


@pytest.mark.parametrize(("given", "stored"), [(events.Ending, values.Ending), (events.Miss, values.Miss)])
def test_every_cause_that_the_engine_gives_can_be_stored(given, stored):
    assert {cause.value for cause in given} <= set(get_args(stored))


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        (values.StatsRecord, events.ReplyStats),
        (values.SamplingRecord, chat.Sampling),
        (values.AdapterRecord, chat.Adapter),
        (values.OptionsRecord, chat.ModelOptions),
        (values.RemoteRecord, chat.Remote),
    ],
)
def test_the_engine_knows_every_stored_field_by_its_name(stored, given):
    """The two are matched by name, so a field that the engine renamed would silently lose its value."""
    assert set(stored.__struct_fields__) <= {field.name for field in fields(given)}
