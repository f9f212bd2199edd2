"""The text of a PDF, page by page, with an account of what could not be read."""

from collections import defaultdict
from contextlib import closing
from itertools import accumulate

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from app.documents.document import Document, Progress, counted, page_list, password_refusal
from app.documents.limits import check_length
from app.documents.pdf_forms import with_annotations
from engine.errors import RefusedError

MAX_STAMP_CHARACTERS = 200  # a scanner or a court adds no more than this to a scanned page
_SAMPLED_CHARACTERS = 100  # of each page, to see whether its fonts say what their shapes mean
_PAGE_BREAK = "\n\n"

_NO_TEXT = "There is no text on {}. If that is a scan, run it through OCR first."
_SCANNED = "There is a picture with next to no text on {}. If that is a scan, run it through OCR first."
_GARBLED = "The text on {} may be garbled: its font does not name its letters. OCR would read it."
_PICTURES = "The model does not get the pictures on {}."
_DAMAGED = "The file is damaged, and lacks {}."


def read_pdf(name: str, content: bytes, progress: Progress) -> Document:
    texts = []
    length = 0
    pages_with: dict[str, list[int]] = defaultdict(list)  # by notice
    with closing(_open(name, content)) as pdf:
        pdf.init_forms()
        for index in range(len(pdf)):
            progress(index / len(pdf))
            text, notice = _read_page(pdf, index)
            texts.append(text)
            length += len(text)
            check_length(f"{name}, up to page {index + 1:,},", length)
            if notice:
                pages_with[notice].append(index + 1)
        notices = [notice.format(page_list(pages)) for notice, pages in pages_with.items()]
        if attached := pdf.count_attachments():
            notices.append(f"The model does not get its {counted(attached, 'embedded file')}.")
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            notices.append("Its form is of the XFA kind, which cannot be read. Print it to a new PDF first.")
    if not length and _DAMAGED in pages_with:
        raise RefusedError(f"{name} is damaged.")
    if not length:
        raise RefusedError(f"{name} looks like a scan: it has no text. Run it through OCR first.")
    # A page without text begins where the next one does.
    starts = accumulate((len(text) + len(_PAGE_BREAK) if text else 0 for text in texts[:-1]), initial=0)
    return Document(_PAGE_BREAK.join(filter(None, texts)), notices=tuple(notices), page_starts=tuple(starts))


def _open(name: str, content: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise password_refusal(name) from error
        raise


def _read_page(pdf: pdfium.PdfDocument, index: int) -> tuple[str, str]:
    """Its text, and the notice that it calls for, if any."""
    try:
        page = pdf[index]
    except pdfium.PdfiumError:
        return "", _DAMAGED
    with closing(page):
        characters = page.get_textpage()
        text = with_annotations(pdf, page, characters)
        # PDFium has marks of its own for a hyphen at the end of a line.
        text = text.replace("\r\n", "\n").replace("\ufffe", "-\n").replace("\x02", "-\n").strip()
        picture_areas = [_area(each.get_bounds()) for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
        if not text:
            return text, _NO_TEXT
        if len(text) <= MAX_STAMP_CHARACTERS and sum(picture_areas) > _area(page.get_bbox()) / 2:
            return text, _SCANNED
        if _is_garbled(characters):
            return text, _GARBLED
        return text, _PICTURES if picture_areas else ""


def _is_garbled(characters: pdfium.PdfTextPage) -> bool:
    count = characters.count_chars()
    sample = range(0, count, 1 + count // _SAMPLED_CHARACTERS)
    unnamed = sum(raw.FPDFText_HasUnicodeMapError(characters, index) == 1 for index in sample)
    return unnamed > len(sample) / 5


def _area(box: tuple[float, float, float, float]) -> float:
    left, bottom, right, top = box
    return (right - left) * (top - bottom)
