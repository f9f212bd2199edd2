"""OpenDocument and RTF files. One library reads both into the same tree of blocks."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

import anydoc

from app.documents.document import Document, password_refusal, picture_notices
from app.documents.html import list_item, struck_out, table_row
from app.documents.leftovers import with_leftovers
from app.documents.numerals import numeral
from app.documents.package import Element, Package, attribute

# The library passes over these groups of RTF, takes deleted text for present, and drops superscripts.
_RTF_REWRITES = (
    (rb"\{\\(?:header|footer)[lrf]?(?![a-z])", rb"{"),
    (rb"\{\\\*\\annotation(?![a-z]) ?", rb"{\\par [comment] "),
    (rb"(?<!\\)\\deleted(?![a-z0])", rb"\\strike"),
    (rb"(?<!\\)(\\super(?![a-z])(?:\s*\\[a-z]++-?\d*+){0,20}+\s*)(?=[\d-])", rb"\1{^}"),
)
# The library counts an item too many where a list goes on at an inner level after an interruption.
_LIST_RESUMED_WITHIN = re.compile(rb"text:continue-[^<>]*>\s*<text:list-item>\s*<text:list[ >]")


def read_opendocument(name: str, content: bytes, format: Literal["odt", "ods", "odp"]) -> Document:
    package = Package(name, content)
    if any(b"encryption-data" in package.read(part) for part in package.names(r"META-INF/manifest\.xml")):
        raise password_refusal(name)
    package.edit(r"content\.xml", _spell_out)
    text = with_leftovers(_text(anydoc.to_document(package.to_bytes(), format)), package)
    markup = package.read("content.xml")
    notices = [*picture_notices(package.picture_count()), *_form_notices(markup)]
    if _LIST_RESUMED_WITHIN.search(markup):
        notices.append("The numbers of its nested lists may be wrong. Save it as PDF or docx.")
    return Document(text, notices=tuple(notices))


def read_rtf(content: bytes) -> Document:
    for pattern, replacement in _RTF_REWRITES:
        content = re.sub(pattern, replacement, content)
    document = anydoc.to_document(content, "rtf")
    notices = (*picture_notices(len(document.assets)), *_form_notices(content))
    return Document(_text(document), notices=notices)


def _form_notices(markup: bytes) -> list[str]:
    if re.search(rb"FORMCHECKBOX|FORMDROPDOWN|<draw:control\b", markup):
        return ["The model does not get what was ticked or chosen in its form. Save it as PDF or docx."]
    return []


def _spell_out(root: Element) -> None:
    """Mark superscripts, and set comments and text boxes apart from the sentence that they stand in."""
    raised = {
        attribute(properties.getparent(), "name")
        for properties in root.iter("{*}text-properties")
        if re.match(r"super|[1-9]", attribute(properties, "text-position"))
    }
    for span in root.iter("{*}span"):
        if attribute(span, "style-name") in raised and re.search(r"\d|^\w$", span.text or ""):
            span.text = f"^{span.text}"
    for comment in root.iterfind(".//{*}p//{*}annotation"):
        text = " ".join("".join(map(str, each.itertext())) for each in comment.iter("{*}p"))
        comment.clear(keep_tail=True)
        comment.tail = f"[comment: {text}] {comment.tail or ''}"
    for frame in root.iterfind(".//{*}p//{*}text-box/.."):
        frame.tail = f" {frame.tail or ''}"
    for paragraph in root.iterfind(".//{*}p//{*}text-box/{*}p"):
        paragraph.text = f" {paragraph.text or ''}"


def _text(document: anydoc.Document) -> str:
    numbers = {note.id: number for number, note in enumerate(document.notes, 1)}
    writer = _Writer(numbers)
    notes = (f"[note {numbers[note.id]}] {writer.blocks(note.blocks)}" for note in document.notes)
    return "\n".join([writer.blocks(document.blocks), *notes])


class _Writer:
    def __init__(self, note_numbers: dict[str, int]) -> None:
        self._note_numbers = note_numbers

    def blocks(self, blocks: Iterable[anydoc.Block]) -> str:
        return "\n".join(filter(None, map(self._block, blocks)))

    def _block(self, block: anydoc.Block) -> str:
        if listed := block.list:
            lines = []
            for number, item in enumerate(listed.items, listed.start):
                written = numeral(
                    number, listed.marker.replace("_alpha", "Letter").replace("_roman", "Roman")
                )
                marker = "-" if listed.marker == "bullet" else f"{written}."
                lines.append(list_item(item.marker_label or marker, self.blocks(item.blocks)))
            return "\n".join(lines)
        if table := block.table:
            rows = (
                [self.blocks(slot.cell.blocks) if slot.cell else "" for slot in row] for row in table.grid
            )
            return "\n".join(filter(None, map(table_row, rows)))
        return block.text or self.blocks(block.blocks or ()) or self._inlines(block.content or ())

    def _inlines(self, inlines: Iterable[anydoc.Inline]) -> str:
        pieces = []
        for is_struck, run in groupby(inlines, lambda inline: bool(inline.style and inline.style.strike)):
            text = "".join(map(self._inline, run))
            pieces.append(struck_out(text) if is_struck else text)
        return "".join(pieces)

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "line_break":
                return "\n"
            case "checkbox":
                return "☒" if inline.checked else "☐"
            case "note_ref":
                return f"[note {self._note_numbers.get(inline.note_id or '', '?')}]"
            case "image":
                return f"[picture: {inline.alt}]" if inline.alt else ""
        return inline.text or self._inlines(inline.content or ())
