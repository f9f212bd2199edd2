import docx
import pytest
from pypdf import PdfWriter
from PySide6.QtGui import QPainter, QPdfWriter

from app.attachments import read_attachment
from engine.errors import RefusedError

WESTERN = "Größe: 5 m², “schön” – très cher, 3 €.\nZweite Zeile für die Tür.\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("Привет, это заметка о встрече в понедельник.\n", "cp1251"),
        ("これは会議のメモです。月曜日に会いましょう。\n", "cp932"),
        ("plain " * 50_000 + WESTERN, "utf-8"),
    ],
    ids=lambda value: value[:9],
)
def test_text_as_people_save_it(tmp_path, text, encoding, newline):
    (tmp_path / "a.txt").write_text(text, encoding, newline=newline)
    assert read_attachment(tmp_path / "a.txt").text == text


def test_docx_with_a_table(tmp_path):
    document = docx.Document()
    document.add_paragraph("Before")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, "ab", strict=True):
        cell.text = text
    document.add_paragraph("After")
    document.save(tmp_path / "a.DOCX")
    assert read_attachment(tmp_path / "a.DOCX").text == "Before\na | b\nAfter"


def test_pdf(qapp, tmp_path):
    writer = QPdfWriter(str(tmp_path / "a.pdf"))
    with QPainter(writer) as painter:
        painter.drawText(500, 500, "Manual")
    assert "Manual" in read_attachment(tmp_path / "a.pdf").text


def test_a_scan(tmp_path):
    writer = PdfWriter()
    writer.add_blank_page(100, 100)
    writer.write(tmp_path / "scan.pdf")
    with pytest.raises(RefusedError, match=r"scan\.pdf looks like a scan"):
        read_attachment(tmp_path / "scan.pdf")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bin", bytes(range(256)) * 9, "binary file"),
        ("a.txt", b"", "holds no text"),
        ("a.pdf", b"%PDF-1.7 cut", "damaged"),
        ("a.docx", b"PK cut", "damaged"),
    ],
    ids=lambda value: str(value)[:9],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RefusedError, match=f"{name} .*{cause}"):
        read_attachment(tmp_path / name)
