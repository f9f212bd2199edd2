"""What people add to a PDF's page: the values of its form, each beside its label, and comments.

Flattening the form would also give the values, but all together after the page's last line.
"""

import ctypes
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

MAX_LABEL_DISTANCE = 30  # points between a field and a label above it

_CHOICES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_NOT_COMMENTS = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)


class _Field(NamedTuple):
    name: str
    value: str  # as it is written into the text
    left: float
    bottom: float
    right: float
    top: float


class _Character(NamedTuple):
    place: int  # in the page's characters
    x: float
    y: float


def with_annotations(pdf: pdfium.PdfDocument, page: pdfium.PdfPage, characters: pdfium.PdfTextPage) -> str:
    fields = []
    comments = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            fields += _filled_field(pdf, annotation)
        elif kind not in _NOT_COMMENTS and (
            comment := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        ):
            comments.append(f"[comment: {comment}]")
        raw.FPDFPage_CloseAnnot(annotation)
    text = _with_fields(characters, fields, page.get_rotation()) if fields else characters.get_text_range()
    return "\n".join([text, *comments])


def _filled_field(pdf: pdfium.PdfDocument, annotation: object) -> list[_Field]:
    """The field, unless it is empty."""
    if not pdf.formenv:  # some programs that merge files keep the fields but lose the form
        value = _string(raw.FPDFAnnot_GetStringValue, annotation, b"V")
        value = value and f"[{value}]"
    elif raw.FPDFAnnot_GetFormFieldType(pdf.formenv, annotation) in _CHOICES:
        value = "☒" if raw.FPDFAnnot_IsChecked(pdf.formenv, annotation) else "☐"
    else:
        value = _chosen_options(pdf, annotation)
        value = value or _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, annotation)
        value = value and f"[{value}]"
    if not value:
        return []
    name = _string(raw.FPDFAnnot_GetStringValue, annotation, b"TU")
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, pdf.formenv, annotation)
    box = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, box)
    left, right = sorted((box.left, box.right))
    bottom, top = sorted((box.bottom, box.top))
    return [_Field(name, value, left, bottom, right, top)]


def _chosen_options(pdf: pdfium.PdfDocument, annotation: object) -> str:
    """A list's value is a code. The reader of the form sees the option's label."""
    return ", ".join(
        _string(raw.FPDFAnnot_GetOptionLabel, pdf.formenv, annotation, index)
        for index in range(raw.FPDFAnnot_GetOptionCount(pdf.formenv, annotation))
        if raw.FPDFAnnot_IsOptionSelected(pdf.formenv, annotation, index)
    )


def _with_fields(characters: pdfium.PdfTextPage, fields: list[_Field], rotation: int) -> str:
    """A value that has no label nearby follows the page, under its field's name."""
    letters = [chr(raw.FPDFText_GetUnicode(characters, index)) for index in range(characters.count_chars())]
    printed = []
    for index, letter in enumerate(letters):
        if not letter.isspace() and not rotation:
            left, bottom, right, top = characters.get_charbox(index, loose=True)
            printed.append(_Character(index, (left + right) / 2, (bottom + top) / 2))
    values_before: dict[int, str] = defaultdict(str)
    unlabelled = []
    for field in sorted(fields, key=lambda field: (-round(field.top), field.left)):
        place = _place_for(field, printed, letters)
        if place is None:
            unlabelled.append(f"{field.name}: {field.value}")
        else:
            starts_word = place == 0 or letters[place - 1].isspace()
            values_before[place] += f"{field.value} " if starts_word else f" {field.value}"
    text = "".join(values_before[index] + letter for index, letter in enumerate([*letters, ""]))
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs
    return "\n".join([whole, *unlabelled])


def _place_for(field: _Field, printed: list[_Character], letters: list[str]) -> int | None:
    """The index of the character before which the value belongs."""
    beside = [each for each in printed if field.bottom <= each.y <= field.top]
    before = [each for each in beside if each.x < field.left]
    after = [each for each in beside if each.x > field.right]
    if after and field.value in ("☒", "☐"):  # a box that is ticked stands before its label
        nearest = min(after, key=lambda each: each.x)
        if nearest.x - field.right < MAX_LABEL_DISTANCE:
            return nearest.place
    above = [
        each
        for each in printed
        if field.left <= each.x <= field.right and field.bottom <= each.y <= field.top + MAX_LABEL_DISTANCE
    ]
    if before:
        return max(before, key=lambda each: each.x).place + 1
    if not above:
        return None
    lowest = min(each.y for each in above)
    place = max(each.place for each in above if each.y < lowest + 3)
    while place < len(letters) and not letters[place].isspace():
        place += 1
    return place


def _string(function: Callable[..., int], *arguments: object) -> str:
    """PDFium gives a string in two calls: first its size, then its UTF-16."""
    size = function(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").split())
