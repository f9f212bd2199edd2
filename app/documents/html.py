"""HTML as plain text: a line for each block, list item and table row."""

import re
from collections.abc import Iterable

from lxml import etree

from app.documents.numerals import numeral
from engine.errors import RefusedError

MAX_SPAN = 200  # columns of one merged cell

_CODE = {"script", "style", "rp", "annotation", "annotation-xml"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6"),
    *("header", "hr", "legend", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table"),
    *("text", "textarea", "title", "ul"),
}
_LIST_FORMATS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_MATH_SIGNS = {"mfrac": "/", "msup": "^", "msub": "_", "msubsup": "_^"}  # between the operands, in turn
# These stand for a line break and a space that merge with their neighbours, and for the end of a cell.
_BREAK = "\x01"
_SPACE = "\x02"
_CELL_END = "\x03"


def html_text(name: str, html: str, keeps_spaces: bool = False) -> str:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # The parser stops at the closing tag, where a browser goes on.
    parser.feed(re.sub(r"(?i)</(?:body|html)\s*>|[\x01-\x03]", "", f"{html}\n").encode(errors="replace"))
    root = parser.close()
    if parser.feed_error_log.filter_from_fatals():
        raise RefusedError(f"{name} is damaged, or nested too deeply to be read whole.")
    if root is None:
        return ""
    for table in list(root.iter("table")):
        _split_merged_cells(table)
    for formula in root.iter(*_MATH_SIGNS):
        for operand, sign in zip(formula, _MATH_SIGNS[str(formula.tag)], strict=False):
            operand.tail = sign
    return _laid_out(_walk(root, keeps_spaces))


def table_row(cells: Iterable[str]) -> str:
    """A lone cell is a frame around ordinary text, which keeps its lines."""
    texts = list(cells)
    while texts and not texts[-1]:
        texts.pop()
    return texts[0] if len(texts) == 1 else " | ".join(text.replace("\n", " / ") for text in texts)


def list_item(marker: str, text: str) -> str:
    return f"{marker} " + text.replace("\n", "\n  ")


def struck_out(text: str) -> str:
    """The spaces around the text stay outside the brackets."""
    return re.sub(rf"(?s)[^\s{_SPACE}](.*[^\s{_SPACE}])?", lambda words: f"[struck out: {words[0]}]", text)


def _walk(root: etree._Element, keeps_spaces: bool) -> str:
    contents: list[list[str]] = [[]]  # of each open element
    numbers = [0]  # of the latest item in each open element
    open_pres = 0

    def add(text: str | None) -> None:
        if text and not open_pres:
            text = re.sub("\n" if keeps_spaces else r"[ \t\r\n\f]+", _SPACE, text)
        contents[-1].append(text or "")

    for event, element in etree.iterwalk(root, ("start", "end")):
        if event == "start":
            open_pres += element.tag in ("pre", "textarea")
            contents.append([])
            numbers.append(_number(element, "start", 1) - 1)
            add(element.text)
        else:
            open_pres -= element.tag in ("pre", "textarea")
            numbers.pop()
            if element.tag == "li":
                numbers[-1] = _number(element, "value", numbers[-1] + 1)
            inner = "".join(contents.pop())
            contents[-1].append(_render(element, inner, numbers[-1]))
            add(element.tail)
    return "".join(contents[0])


def _render(element: etree._Element, inner: str, item_number: int) -> str:
    match element.tag:
        case "br":
            return _BREAK
        case "li":
            marker = "-"
            if (parent := element.getparent()) is not None and parent.tag == "ol":
                marker = numeral(item_number, _LIST_FORMATS.get(parent.get("type", ""), "decimal")) + "."
            return _BREAK + list_item(marker, _laid_out(inner)) + _BREAK
        case "td" | "th":
            return _laid_out(inner) + _CELL_END
        case "tr":
            return _BREAK + table_row(map(_laid_out, inner.split(_CELL_END))) + _BREAK
        case "sup" if re.search(r"\d|^\w$", inner):  # otherwise ten to the sixth reads as 106
            return f"^{inner}"
        case "del" | "s" | "strike":
            return struck_out(inner)
        case "rt":
            return f"({inner})"
        case "img" if element.get("alt"):
            return f"[picture: {element.get('alt')}]"
        case "math" if element.get("alttext"):
            return f"{_SPACE}{element.get('alttext')}{_SPACE}"
        case "mrow" if len(element) > 1 and next(element.iterancestors()).tag in _MATH_SIGNS:
            return f"({inner})"
        case "msqrt":
            return f"√({inner})"
        case "input" if element.get("type") in ("checkbox", "radio"):
            return "☐" if element.get("checked") is None else "☒"
        case "input" if element.get("value") and element.get("type") not in ("hidden", "password"):
            return f"[{element.get('value')}]"
        case tag if tag in _CODE:
            return ""
        case tag if tag in _BLOCKS:
            return _BREAK + inner + _BREAK
    return inner


def _laid_out(text: str) -> str:
    marks = _BREAK + _SPACE + _CELL_END
    return re.sub(f"[{marks}]+", lambda run: "\n" if _BREAK in run[0] else " ", text.strip(marks))


def _split_merged_cells(table: etree._Element) -> None:
    """Add empty cells where a merged one reaches, so that the others stay in their columns."""
    covered_until: dict[int, int] = {}  # by column: the first row that is free again
    for row_index, row in enumerate(table.xpath("tr | */tr")):
        column = 0
        for cell in list(row.iterchildren("td", "th")):
            while covered_until.get(column, 0) > row_index:
                cell.addprevious(etree.Element("td"))
                column += 1
            for offset in range(min(MAX_SPAN, _number(cell, "colspan", 1))):
                covered_until[column + offset] = row_index + _number(cell, "rowspan", 1)
            column += 1


def _number(element: etree._Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "")
    return int(value) if value.isdecimal() and len(value) < 10 else default
