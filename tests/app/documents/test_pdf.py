import io

import pytest
from pypdf import PdfWriter

from app.documents.document import Request
from app.documents.formats import read_document
from engine.errors import RefusedError
from tests.app.documents.files import PICTURE, pdf, read, text_at

PAGE = text_at(50, 700, "Manual")


def field(name, x, y, entries, width=100):
    return f"/Subtype /Widget /T ({name}) /Rect [{x} {y} {x + width} {y + 16}] {entries}"


def box(name, x, y, state):
    return field(name, x, y, f"/FT /Btn /V /{state} /AS /{state} /AP << /N << /Yes 3 0 R >> >>", width=14)


def rewritten(change):
    writer = PdfWriter(io.BytesIO(pdf([PAGE])))
    change(writer)
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def test_pages_come_in_order_with_progress():
    fractions = []
    content = pdf([text_at(50, 700, f"Page {number}") for number in range(4)])
    document = read_document(Request("named wrongly.txt", content=content), fractions.append)
    assert document.text == "Page 0\n\nPage 1\n\nPage 2\n\nPage 3"
    assert document.notices == ()
    assert fractions == [0, 0.25, 0.5, 0.75]


def test_a_form_has_its_values_beside_their_labels():
    labels = [(50, 700, "Name:"), (300, 700, "Town:"), (50, 670, "Left empty:"), (50, 640, "Insured?")]
    labels += [(140, 640, "Yes"), (200, 640, "No"), (50, 600, "Sum in words"), (300, 600, "Plan")]
    fields = [
        field("a", 350, 696, "/FT /Tx /V (K\xf6ln)"),
        field("b", 100, 696, "/FT /Tx /V (The tenant)"),
        field("c", 130, 666, "/FT /Tx"),
        box("d", 120, 636, "Off"),
        box("e", 180, 636, "Yes"),
        field("f", 50, 578, "/FT /Tx /V (nine hundred)"),
        field("g", 300, 578, "/FT /Ch /Ff 131072 /Opt [[(1) (Basic)] [(2) (Full)]] /V (2)"),
        field("reference", 50, 100, "/FT /Tx /V (77)"),
        "/Subtype /Text /Rect [0 0 9 9] /Contents (Check this)",
    ]
    assert read("a.pdf", pdf(["".join(text_at(*label) for label in labels)], fields)).text.splitlines() == [
        "Name: [The tenant] Town: [Köln]",
        "Left empty:",
        "Insured? ☐ Yes ☒ No",
        "Sum in words [nine hundred] Plan [Full]",
        "reference: [77]",
        "[comment: Check this]",
    ]


def test_it_says_which_pages_have_no_text():
    logo = PICTURE.replace("612 0 0 792", "20 0 0 20")
    stamped = PICTURE + text_at(50, 20, "Scanned")
    document = read("a.pdf", pdf([PAGE, PICTURE, PICTURE, PICTURE, logo + PAGE, PICTURE, stamped]))
    assert "no text on pages 2–4, 6." in document.notices[0]
    assert "pictures on page 5." in document.notices[1]
    assert "next to no text on page 7." in document.notices[2]


def test_a_scan():
    with pytest.raises(RefusedError, match=r"scan\.pdf looks like a scan"):
        read("scan.pdf", pdf([PICTURE]))


def test_a_font_that_does_not_name_its_letters():
    font = (
        "/Subtype /Type0 /BaseFont /X /Encoding /Identity-H"
        " /DescendantFonts [<< /Type /Font /Subtype /CIDFontType2 /BaseFont /X >>]"
    )
    document = read("a.pdf", pdf(["BT /F 12 Tf 50 700 Td <004100420043> Tj ET"], font=font))
    assert "page 1 may be garbled" in document.notices[0]


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
def test_only_a_password_for_opening_keeps_it_shut(algorithm):
    assert (
        read("a.pdf", rewritten(lambda file: file.encrypt("", "owner", algorithm=algorithm))).text == "Manual"
    )
    with pytest.raises(RefusedError, match="protected by a password"):
        read("a.pdf", rewritten(lambda file: file.encrypt("user", algorithm=algorithm)))


def test_an_embedded_file_is_named_as_missing():
    document = read("a.pdf", rewritten(lambda file: file.add_attachment("invoice.xml", b"<a/>")))
    assert "1 embedded file" in document.notices[0]
