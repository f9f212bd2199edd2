"""The grammars of whole replies, and of the calls that end one."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.calls.formats import CallFormat
from engine.calls.patterns import SPACE, any_of, expression, literal
from engine.calls.schemas import Schema
from engine.constraints.arguments import ArgumentRules
from engine.constraints.grammar import ANY_TEXT, SOME_SPACE, Grammar, Rigor, spaced, without
from engine.output.formats import OutputFormat


@dataclass(frozen=True)
class Calls:
    """The calls that a reply may make."""

    format: CallFormat
    schemas: Mapping[str, Schema]  # by each tool's name
    rigors: Mapping[str, Rigor]
    is_parallel: bool


@dataclass(frozen=True)
class Frame:
    """What stands around a reply's answer."""

    format: OutputFormat
    is_reasoning: bool = False  # the prompt has opened the reasoning
    may_reason: bool = False  # the model may open it


def calls_grammar(calls: Calls, frame: Frame) -> str:
    """From the trigger of a first call to the end of the reply."""
    grammar = Grammar()
    return grammar.text(f"{_calls(grammar, calls)} {_closings(frame)}")


def reply_grammar(frame: Frame, calls: Calls | None, schema: Schema | None) -> str:
    """Any reasoning, and then either calls or an answer that follows the schema."""
    grammar = Grammar()
    format = frame.format
    endings = [_calls(grammar, calls)] if calls else []
    if schema is not None:
        opening = f"{_block_opening(format, format.answer_opening)}?" if format.answer_opening else ""
        endings.append(f"{opening} /{SOME_SPACE}/? {grammar.json(schema, schema, Rigor.STRICT)}")
    reasoning = ""
    if frame.is_reasoning:
        reasoning = grammar.up_to(format.closing)
    elif frame.may_reason:
        reasoning = f"({_block_opening(format, format.opening)} {grammar.up_to(format.closing)})?"
    return grammar.text(f"{reasoning} ({' | '.join(endings)}) {_closings(frame)}")


def no_calls_grammar(format: CallFormat, names: list[str]) -> str:
    grammar = Grammar()
    triggers = [expression(each, name=any_of(names)) for each in format.triggers + format.leading_triggers]
    return grammar.text(grammar.terminal(f"/{ANY_TEXT}/ & {without('|'.join(triggers))}"))


def _calls(grammar: Grammar, calls: Calls) -> str:
    format = calls.format
    alternatives = []
    for name, schema in calls.schemas.items():
        arguments = ArgumentRules(grammar, format.arguments, schema, calls.rigors[name]).arguments()
        alternatives.append(f"{spaced(format.head, name=literal(name))} {arguments} {spaced(format.tail)}")
    call = grammar.new_name()
    grammar.define(call, alternatives)
    more = f"({spaced(format.separator)} {call})*" if calls.is_parallel else ""
    afterword = f"{spaced(format.afterword)}?" if format.afterword else ""
    return f"{spaced(format.opening)} {call} {more} {spaced(format.closing)} {afterword} /{SOME_SPACE}/?"


def _block_opening(format: OutputFormat, marker: str) -> str:
    return f"/{SPACE}(?:{literal(format.speaker)})?{literal(marker)}/"


def _closings(frame: Frame) -> str:
    return " ".join(f"/{SPACE}{literal(closing)}/?" for closing in frame.format.answer_closings)
