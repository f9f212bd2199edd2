"""Real code and prose for the writing benchmark, from Python's own library and help."""

import ast
import random
import sysconfig
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from pydoc_data.topics import topics

_MODULES = """argparse calendar difflib ftplib inspect ipaddress mailbox pprint pydoc shutil statistics
tarfile tempfile textwrap traceback""".split()  # noqa: SIM905
_PEOPLE = ("a ferry pilot", "a night nurse", "a retired spy", "twin beekeepers", "a judge", "a mapmaker")
_EVENTS = (
    "a stolen violin",
    "a long drought",
    "an unsigned letter",
    "a closed border",
    "a wrong number",
    "an empty theatre",
    "a borrowed horse",
    "a late harvest",
    "a buried radio",
)
_DOCUMENT_CHARACTERS = 4500


@dataclass(frozen=True)
class Texts:
    """What one round works on."""

    function_to_change: str
    function_to_explain: str
    misspelled_paragraph: str
    document: str
    plots: dict[str, str]  # by scenario


def texts_by_round(seed, scenarios):
    """No task comes twice, since a server that stays up could propose from its earlier reply."""
    dice = random.Random(seed)
    functions = _shuffled(_functions(), dice)
    paragraphs = _shuffled(_paragraphs(650, 1000), dice)
    short_paragraphs = _paragraphs(300, 650)
    plots = _shuffled([f"{who} and {what}" for who, what in product(_PEOPLE, _EVENTS)], dice)
    while len(functions) >= 2 and paragraphs and len(plots) >= len(scenarios):
        yield Texts(
            functions.pop(),
            functions.pop(),
            _misspelled(paragraphs.pop()),
            _document(_shuffled(short_paragraphs, dice)),
            {scenario: plots.pop() for scenario in scenarios},
        )


def _shuffled(items, dice):
    return dice.sample(sorted(items), len(items))


def _functions():
    """Those of 600 to 1,000 characters once their docstring is gone."""
    found = set()
    for module in _MODULES:
        source = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text("utf-8")
        lines = source.splitlines(keepends=True)
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef):
                first = node.body[0]
                docstring = range(first.lineno, first.end_lineno + 1) if ast.get_docstring(node) else ()
                numbers = range(node.lineno, node.end_lineno + 1)
                found.add("".join(lines[number - 1] for number in numbers if number not in docstring))
    return [function for function in found if 600 < len(function) < 1000]


def _paragraphs(shortest, longest):
    """Those of so many characters that are prose: no tables, and little quoted code."""
    found = {" ".join(block.split()) for topic in topics.values() for block in topic.split("\n\n")}
    prose = [text for text in found if "|" not in text and text.count('"') <= 8]
    return [text for text in prose if shortest < len(text) < longest]


def _document(paragraphs):
    document = paragraphs.pop()
    while len(document) < _DOCUMENT_CHARACTERS:
        document += f"\n\n{paragraphs.pop()}"
    return document


def _misspelled(paragraph):
    """Every fifteenth word has its last two letters swapped, unless it is a short one."""
    words = paragraph.split()
    for index in range(7, len(words), 15):
        if len(word := words[index]) >= 4:
            words[index] = word[:-2] + word[:-3:-1]
    return " ".join(words)
