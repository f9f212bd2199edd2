"""The numbers of a Word file's clauses and headings, which the file does not store but implies.

The reader counts each list from where it stands, and so gives "4." for what Word shows as "2.1".
"""

import re
from typing import NamedTuple

from lxml import etree

from app.documents.numerals import numeral
from app.documents.package import Element, attribute

MAX_LEVELS = 9
MAX_STYLE_ANCESTORS = 20  # styles can be based on each other in a circle


class _Level(NamedTuple):
    start: int = 1
    format: str = "none"
    pattern: str = ""  # such as "%1.%2"
    is_legal: bool = False  # every part of the number is then written in digits


class Numbering:
    def __init__(self, numbering: Element, styles: Element) -> None:
        self._styles = {attribute(style, "styleId"): style for style in styles.iter("{*}style")}
        self._lists = {attribute(each, "numId"): each for each in numbering.iterchildren("{*}num")}
        self._schemes = {
            attribute(scheme, "abstractNumId"): scheme for scheme in numbering.iterchildren("{*}abstractNum")
        }
        # The counts are kept by scheme and then by level, since the lists of one scheme count together.
        self._counts: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()  # the levels of lists that have had a paragraph

    def write_into(self, root: Element) -> None:
        """Each number becomes the first text of its paragraph, which then belongs to no list."""
        for paragraph in list(root.iter("{*}p")):
            properties = paragraph.find("{*}pPr")
            if properties is None or properties.xpath(
                "*/*[local-name() = 'del' or local-name() = 'moveFrom']"
            ):
                continue
            if next(paragraph.iterancestors("{*}Fallback"), None) is None and (
                label := self._next(properties)
            ):
                _replace_list_by_text(properties, label)

    def _next(self, properties: Element) -> str:
        """Counts the paragraph, and gives its label. Bullets are left to the reader."""
        list_id = self._inherited(properties, "numId")
        if list_id not in self._lists:
            return ""
        scheme_id = _value(self._lists[list_id], "abstractNumId")
        depth = min(int(self._inherited(properties, "ilvl") or 0), MAX_LEVELS - 1)
        levels = [self._level(list_id, scheme_id, each) for each in range(depth + 1)]
        counts = self._counts.setdefault(scheme_id, {})
        restart = _value(_at_depth(self._lists[list_id], "lvlOverride", depth), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts.get(depth, levels[depth].start - 1) + 1
        self._begun.add((list_id, depth))
        for deeper in range(depth + 1, MAX_LEVELS):
            counts.pop(deeper, None)
        if levels[depth].format == "bullet":
            return ""
        label = levels[depth].pattern
        for index, level in enumerate(levels):
            number = counts.setdefault(index, level.start)
            format = "decimal" if levels[depth].is_legal else level.format
            label = label.replace(f"%{index + 1}", numeral(number, format))
        return re.sub(r"%\d", "", label)

    def _level(self, list_id: str, scheme_id: str, depth: int) -> _Level:
        scheme = self._schemes.get(scheme_id)
        if style_id := _value(scheme, "numStyleLink"):
            linked_list = self._lists.get(_value(self._styles.get(style_id), "pPr/{*}numPr/{*}numId"))
            scheme = self._schemes.get(_value(linked_list, "abstractNumId"))
        level = _at_depth(_at_depth(self._lists[list_id], "lvlOverride", depth), "lvl", depth)
        if level is None:
            level = _at_depth(scheme, "lvl", depth)
        if level is None:
            return _Level()
        start = int(_value(level, "start") or 1)
        return _Level(
            start, _value(level, "numFmt"), _value(level, "lvlText"), level.find("{*}isLgl") is not None
        )

    def _inherited(self, properties: Element, name: str) -> str:
        """A setting of the paragraph's list, which may come from its style."""
        value = _value(properties, f"numPr/{{*}}{name}")
        style = self._styles.get(_value(properties, "pStyle"))
        for _ in range(MAX_STYLE_ANCESTORS):
            if value or style is None:
                break
            value = _value(style, f"pPr/{{*}}numPr/{{*}}{name}")
            style = self._styles.get(_value(style, "basedOn"))
        return value


def _replace_list_by_text(properties: Element, label: str) -> None:
    prefix = f"{{{etree.QName(properties).namespace}}}"
    etree.strip_elements(properties, "{*}numPr", "{*}pStyle")
    run = etree.Element(f"{prefix}r")
    text = etree.SubElement(run, f"{prefix}t", {"{http://www.w3.org/XML/1998/namespace}space": "preserve"})
    text.text = f"{label} "
    properties.addnext(run)


def _at_depth(parent: Element | None, name: str, depth: int) -> Element | None:
    children = parent.iterchildren(f"{{*}}{name}") if parent is not None else ()
    return next((child for child in children if attribute(child, "ilvl") == str(depth)), None)


def _value(parent: Element | None, path: str) -> str:
    return attribute(parent.find(f"{{*}}{path}"), "val") if parent is not None else ""
