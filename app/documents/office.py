"""Word, Excel and PowerPoint files, in their present formats and in those before 2007."""

import re
from typing import Literal

import office_oxide

from app.documents.document import Document, counted, picture_notices
from app.documents.html import html_text
from app.documents.leftovers import with_leftovers
from app.documents.package import Package
from app.documents.word import spell_out
from app.documents.word_numbering import Numbering

Format = Literal["docx", "xlsx", "pptx", "doc", "xls", "ppt"]

_SPEAKER_NOTES = '<aside class="speaker-notes">'
_LEGACY_NOTICE = "In this old format, any pictures, charts, equations and form choices are not read."
_CELL_WITH_BREAKS = re.compile(rb"<t(?: xml:space=\"preserve\")?>(?=[^<]*?(?:[\n\t]|&#10;))[^<]*")
_FORMULA_WITHOUT_VALUE = re.compile(rb"</f>(?:<v\s*/>|<v></v>)?</c>")
_EMPTY_TEXT_RESULT = re.compile(rb't="str"[^>]*><f[^>]*>[^<]*</f>(?:<v\s*/>|<v></v>)</c>')


def read_office(name: str, content: bytes, format: Format) -> Document:
    if not content.startswith(b"PK"):
        return Document(_text(name, content, format), notices=(_LEGACY_NOTICE,))
    package = Package(name, content)
    package.edit(r"word/(document|header|footer|footnotes|endnotes|comments)\d*\.xml", spell_out)
    if len(package.names(r"word/(numbering|styles)\.xml")) == 2:
        numbering = Numbering(package.parse("word/numbering.xml"), package.parse("word/styles.xml"))
        package.edit(r"word/document\d*\.xml", numbering.write_into)
    for part in package.names(r"xl/(sharedStrings|worksheets/[^/]+)\.xml"):
        package.replace(part, _CELL_WITH_BREAKS.sub(_on_one_line, package.read(part)))
    text = with_leftovers(_text(name, package.to_bytes(), format), package)
    return Document(text, notices=(*picture_notices(package.picture_count()), *_notices(package)))


def _text(name: str, content: bytes, format: Format) -> str:
    with office_oxide.Document.from_bytes(content, format) as document:
        if format in ("xlsx", "xls"):  # as HTML, a sheet is cut off at 10,000 rows
            return document.plain_text()
        # The plain text lacks lists, superscripts and the mark on struck-out words.
        html = _slides_as_html(document) if format in ("pptx", "ppt") else document.to_html()
    return html_text(name, html, keeps_spaces=True)


def _slides_as_html(deck: office_oxide.Document) -> str:
    """The HTML has a rule between two slides, and leaves out those that are empty."""
    slides = deck.to_html().replace(_SPEAKER_NOTES, f"{_SPEAKER_NOTES}[speaker notes]").split("<hr />")
    headings = [
        f"[slide {number}]"
        for number, slide in enumerate(deck.to_ir()["sections"], 1)
        if any(slide.get(key) for key in ("title", "elements", "speaker_notes"))
    ]
    if len(headings) != len(slides):  # no numbers are better than wrong ones
        headings = ["[slide]"] * len(slides)
    return "".join(f"<p>{heading}</p>{slide}" for heading, slide in zip(headings, slides, strict=True))


def _on_one_line(cell: re.Match[bytes]) -> bytes:
    """Line breaks and tabs are what divides the rows and the cells."""
    return re.sub(rb"\r?\n|&#10;", b" / ", cell[0]).replace(b"\t", b" ")


def _notices(package: Package) -> list[str]:
    notices = []
    formulas = 0
    for sheet in map(package.read, package.names(r"xl/worksheets/[^/]+\.xml")):
        formulas += len(_FORMULA_WITHOUT_VALUE.findall(sheet)) - len(_EMPTY_TEXT_RESULT.findall(sheet))
    if formulas:
        notices.append(
            f"It has no saved result for {counted(formulas, 'formula')}. Open the file and save it again."
        )
    embedded = len(package.names(r"\w+/embeddings/[^/]+|word/[^/]+\.(mht|x?html?|rtf|docx|txt|dat)"))
    embedded -= len(package.names(r"(word|ppt)/charts/chart\d*\.xml"))  # each embeds its data, which is read
    if embedded > 0:
        notices.append(f"The model does not get its {counted(embedded, 'embedded file')}.")
    return notices
