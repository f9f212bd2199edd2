"""Web pages, EPUB, OpenDocument and RTF."""

import pytest

from engine.errors import RefusedError
from tests.app.documents.files import read, zipped

ODF_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {"office": "office", "text": "text", "style": "style", "table": "table"}.items()
)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<title>T</title><style>p{}</style><p>a\n <b>b</b>c &amp; d<script>x()</script><!-- e -->",
            "T\na bc & d",
        ),
        ("<ol start=3><li>a<ul><li>b</ul><li><p>c</ol>d<br>e", "3. a\n  - b\n4. c\nd\ne"),
        ("<ol type=I start=4><li>a<li>b", "IV. a\nV. b"),
        ("<p>Code:<pre>if a:\n    b</pre>", "Code:\nif a:\n    b"),
        (
            "<table><tr><th rowspan=2>a<th colspan=2>b<th>c<tr><td>d<td><p>e<p>f<td>g</table>",
            "a | b |  | c\n | d | e / f | g",
        ),
        ("10<sup>6</sup> on the 1<sup>st</sup>, <del>5</del> 6", "10^6 on the 1st, [struck out: 5] 6"),
        ("<math><mfrac><mi>a</mi><mrow><mn>2</mn><mi>b</mi></mrow></mfrac></math>", "a/(2b)"),
        ("<input type=checkbox checked> <input value=May> <img alt=Map>", "☒ [May] [picture: Map]"),
        ("<html><body>in</body></html> after", "in after"),
        ("<font>" * 1000 + "deep", "deep"),
        ('<?xml version="1.0" encoding="utf-8"?><p>Köln', "Köln"),
    ],
    ids=lambda value: ascii(value)[:14],
)
def test_a_web_page(html, text):
    assert read("a.html", html.encode()).text == text


def test_a_web_page_in_the_encoding_that_it_declares():
    assert read("a.htm", '<meta charset="windows-1251"><p>да'.encode("cp1251")).text == "да"


def test_a_web_page_as_code():
    page = read("a.html", b"<p>a</p>")
    assert "without markup" in page.notices[0]
    assert read("a.html", page.source, keeps_markup=True).text == "<p>a</p>"
    assert read("a.html", b"<script>draw()</script>").text == "<script>draw()</script>"


def test_a_web_page_nested_too_deeply_is_not_cut_short():
    with pytest.raises(RefusedError, match="nested too deeply"):
        read("a.html", b"<p>start" + b"<div>" * 5000 + b"end")


def test_a_web_page_that_is_named_as_a_workbook():
    assert read("export.xls", b"<table><tr><td>a<td>b</table>").text == "a | b"


def book(**more):
    items = '<item id="a" href="a.xhtml"/><item id="b" href="b%20b.xhtml"/><item id="c" href="lost.xhtml"/>'
    order = '<itemref idref="b"/><itemref idref="a"/><itemref idref="c"/>'
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book/index.opf"/></container>',
        "book/index.opf": f"<package><manifest>{items}</manifest><spine>{order}</spine></package>",
        "book/a.xhtml": '<html><head><title/><script src="a.js"/></head><body><p>The end</p></body></html>',
        "book/b b.xhtml": "<html><head><title>Book</title></head><body><h1>Début</h1></body></html>",
    }
    return zipped(parts | {f"META-INF/{name}.xml": content for name, content in more.items()})


def test_a_book_in_its_reading_order():
    document = read("a.epub", book())
    assert document.text == "Début\n\nThe end"
    assert "lost.xhtml is missing" in document.notices[0]


def test_a_book_with_drm():
    with pytest.raises(RefusedError, match="DRM"):
        read("a.epub", book(encryption='<encryption><CipherReference URI="book/a.xhtml"/></encryption>'))


def opendocument(kind, body, **more):
    raised = (
        '<style:style style:name="up" style:family="text">'
        '<style:text-properties style:text-position="super 58%"/></style:style>'
    )
    content = (
        f"<office:document-content {ODF_NAMESPACES}>"
        f"<office:automatic-styles>{raised}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content} | more)


def table(*texts):
    cells = "".join(f"<table:table-cell><text:p>{text}</text:p></table:table-cell>" for text in texts)
    return f'<table:table table:name="Sheet"><table:table-row>{cells}</table:table-row></table:table>'


def test_an_opendocument_text():
    body = f"""
        <text:tracked-changes><text:changed-region text:id="c">
            <text:deletion><text:p>removed</text:p></text:deletion>
        </text:changed-region></text:tracked-changes>
        <text:h>a_b *c*</text:h>
        <text:p>10<text:span text:style-name="up">6</text:span><text:change text:change-id="c"/><text:note
            text:id="n"><text:note-body><text:p>A note</text:p></text:note-body></text:note></text:p>
        <text:p><office:annotation><text:p>Why?</text:p></office:annotation>Because</text:p>
        <text:list><text:list-item><text:p>item</text:p></text:list-item></text:list>{table("x", "y")}"""
    header = "<style:header><text:p>Top</text:p></style:header>"
    styles = f"<office:document-styles {ODF_NAMESPACES}>{header}</office:document-styles>"
    assert read("a.odt", opendocument("text", body, **{"styles.xml": styles})).text.splitlines() == [
        *("a_b *c*", "10^6[note 1]", "[comment: Why?] Because", "- item", "x | y", "[note 1] A note"),
        *("", "[Other text in the file]", "Top"),
    ]


def test_an_opendocument_list_that_resumes_at_an_inner_level():
    inner = "<text:list><text:list-item><text:p>a</text:p></text:list-item></text:list>"
    body = f'<text:list text:continue-numbering="true"><text:list-item>{inner}</text:list-item></text:list>'
    assert "may be wrong" in read("a.odt", opendocument("text", body)).notices[0]


def test_an_opendocument_sheet():
    assert read("a.ods", opendocument("spreadsheet", table("x", "y"))).text.endswith("x | y")


def test_an_opendocument_with_a_password():
    manifest = {"META-INF/manifest.xml": "<manifest><file-entry><encryption-data/></file-entry></manifest>"}
    with pytest.raises(RefusedError, match="password"):
        read("a.odt", opendocument("text", "", **manifest))


@pytest.mark.parametrize("name", ["a.rtf", "a.doc"])
def test_rtf(name):
    content = (
        rb"{\rtf1\ansi\ansicpg1251{\fonttbl{\f0 Arial;}}{\headerr\pard Top\par}"
        rb"\pard {\b \'e4\'e0} \u8364? 10{\super 6} C:\\deleted {\deleted 500}{\revised 900}\par"
        rb"{\field{\*\fldinst FORMCHECKBOX}{\fldrslt}}}"
    )
    document = read(name, content)
    assert document.text == "Top\nда € 10^6 C:\\deleted [struck out: 500]900"
    assert "ticked or chosen" in document.notices[0]
