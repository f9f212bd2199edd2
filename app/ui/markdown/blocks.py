"""Markdown as a flat list of values, one for each line that is laid out. Knows no Qt.

They hold no cycles and are kept from the garbage collector, whose pauses would grow with a reply.
"""

from enum import Enum, auto

from msgspec import Struct


class Run(Struct, frozen=True, gc=False):
    text: str
    bold: bool = False
    italic: bool = False
    struck: bool = False
    code: bool = False
    math: bool = False
    link: str = ""


LINE_SEPARATOR = Run("\u2028")  # breaks a line inside one of Qt's paragraphs


class Kind(Enum):
    TEXT = auto()
    HEADING = auto()
    CODE_HEADER = auto()
    CODE = auto()
    CODE_FOOTER = auto()
    FORMULA = auto()
    RULE = auto()
    TABLE = auto()


Runs = tuple[Run, ...]


class Cell(Struct, frozen=True, gc=False):
    runs: Runs
    alignment: str


class Block(Struct, frozen=True, gc=False):
    kind: Kind
    runs: Runs = ()
    indent: int = 0  # depth of lists
    quoted: int = 0  # depth of quotations
    marker: str = ""  # of a list item's first line
    level: int = 0  # of a heading
    follows_on: bool = False  # a further line of the same paragraph
    is_cut_off: bool = False  # the rest of a line that was too long to lay out at once
    is_rtl: bool = False
    language: str = ""  # of a line of code
    rows: tuple[tuple[Cell, ...], ...] = ()
