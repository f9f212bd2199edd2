import datetime
import io
import re

import docx
import openpyxl
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.comments import Comment
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.addons import picture
from tests.app.documents.files import read, saved, unzipped, zipped

NAMESPACES = (
    f'{nsdecls("w", "m", "a")} xmlns:v="urn:schemas-microsoft-com:vml"'
    ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def tracked(kind, content):
    return f'<w:{kind} w:id="1" w:author="A">{content}</w:{kind}>'


def form_field(data, code):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
        f'<w:r><w:instrText>{code}</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def math(**parts):
    """Each keyword is a tag. Plain text becomes a run."""
    return "".join(
        f"<m:{tag}>{each if '<' in each else f'<m:r><m:t>{each}</m:t></m:r>'}</m:{tag}>"
        for tag, each in parts.items()
    )


def word_file(*paragraphs):
    document = docx.Document()
    for content in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {NAMESPACES}>{content}</w:p>"))
    return document


def add_part(document, path, relation, xml):
    part = Part(PackURI(path), "application/xml", xml.encode(), document.part.package)
    document.part.relate_to(
        part, f"http://schemas.openxmlformats.org/officeDocument/2006/relationships/{relation}"
    )


def strict(content):
    usual = rb"http://schemas.openxmlformats.org/(wordprocessingml|officeDocument|drawingml)/2006/"
    parts = unzipped(content)
    return zipped({name: re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", parts[name]) for name in parts})


BOXED = f"<w:txbxContent><w:p>{run('boxed')}</w:p></w:txbxContent>"
TEXT_BOX = f"<w:pict><v:shape><v:textbox>{BOXED}</v:textbox></v:shape></w:pict>"
DELETED = tracked("del", "<w:r><w:delText>30</w:delText></w:r>")
OPTIONS = '<w:result w:val="1"/><w:listEntry w:val="rent"/><w:listEntry w:val="buy"/>'
SQUARE = math(sSup=math(e="b", sup="2"))


@pytest.mark.parametrize("flavour", [bytes, strict])
@pytest.mark.parametrize(
    ("paragraph", "text"),
    [
        (run("Do ") + tracked("ins", run("not ")) + run("wait ") + DELETED + run("14"), "Do not wait 14"),
        (tracked("moveFrom", run("here ")) + run("once ") + tracked("moveTo", run("here")), "once here"),
        (run("Town: ") + f"<w:sdt><w:sdtContent>{run('Porto')}</w:sdtContent></w:sdt>", "Town: Porto"),
        (f'<w:fldSimple w:instr="DATE">{run("2 June")}</w:fldSimple>', "2 June"),
        (run("Paid ") + form_field("<w:checkBox><w:checked/></w:checkBox>", "FORMCHECKBOX"), "Paid ☒"),
        (run("To ") + form_field(f"<w:ddList>{OPTIONS}</w:ddList>", "FORMDROPDOWN"), "To buy"),
        (f"<w:r>{TEXT_BOX}</w:r>", "boxed"),
        (
            f'<w:r><mc:AlternateContent><mc:Choice Requires="v">{TEXT_BOX}</mc:Choice>'
            f"<mc:Fallback>{TEXT_BOX}</mc:Fallback></mc:AlternateContent></w:r>",
            "boxed",
        ),
        (run("ab") + run("out 10") + run("6", '<w:vertAlign w:val="superscript"/>'), "about 10^6"),
        (run("due") + run(" today", "<w:strike/>"), "due [struck out: today]"),
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "5 μg"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("l"), "5 μl"),
        (run("1") + "<w:r><w:noBreakHyphen/></w:r>" + run("2"), "1\N{NON-BREAKING HYPHEN}2"),
        (run("a &lt;b&gt;  *c*"), "a <b>  *c*"),
        (math(oMath=math(f=math(num=math(rad=math(deg="", e=SQUARE)), den="2a"))), "(√(b^2))/(2a)"),
        (math(oMath=math(nary=math(sub="0", sup="n+1", e=math(d=math(e="x"))))), "∫_0^(n+1) (x)"),
    ],
    ids=lambda value: "" if "<w" in value or "<m" in value else value,
)
def test_a_paragraph_of_word(paragraph, text, flavour):
    document = read("a.docx", flavour(saved(word_file(paragraph))))
    assert document.text == text
    assert document.notices == ()


@pytest.mark.parametrize("flavour", [bytes, strict])
def test_everything_around_the_paragraphs_of_word(flavour):
    document = word_file(run("Before") + '<w:r><w:footnoteReference w:id="2"/></w:r>')
    note = f'<w:footnote w:id="2"><w:p>{run("A note")}</w:p></w:footnote>'
    notes = f"<w:footnotes {NAMESPACES}>{note}</w:footnotes>"
    add_part(document, "/word/footnotes.xml", "footnotes", notes)
    document.sections[0].header.paragraphs[0].text = "Top"
    document.sections[0].footer.paragraphs[0].text = "Bottom"
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "tall"
    table.cell(0, 1).merge(table.cell(0, 2)).text = "wide"
    table.cell(1, 1).text = "outer"
    table.cell(1, 2).add_table(1, 1).cell(0, 0).text = "inner"
    document.add_paragraph("one", "List Number")
    document.add_comment(document.add_paragraph("two", "List Number").runs, "Why?", "Editor")
    document.add_picture(io.BytesIO(picture(0)))
    result = read("a.DOCX", flavour(saved(document)))
    assert result.text.splitlines() == [
        *("Top", "Before[note 2]", "tall | wide", " | outer | inner", "1. one", "2. two"),
        *("[note 2] A note", "Comment (Editor):", "Why?", "Bottom"),
    ]
    assert result.notices == ("The model does not get its 1 picture.",)


def test_clauses_have_the_numbers_that_word_shows():
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{format}"/>'
        f'<w:lvlText w:val="{pattern}"/></w:lvl>'
        for depth, (format, pattern) in enumerate(
            [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"), ("upperRoman", "%4")]
        )
    )
    scheme = '<w:abstractNumId w:val="77"/>'
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="8"/></w:lvlOverride>'

    def clause(depth, list_id=77):
        place = f'<w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/>'
        return f"<w:pPr><w:numPr>{place}</w:numPr></w:pPr>{run('x')}"

    document = word_file(*map(clause, (0, 1, 1, 2, 3, 3)), run("y"), *map(clause, (1, 0, 1)), clause(0, 78))
    numbering = document.part.numbering_part.element
    numbering.insert(
        0, parse_xml(f'<w:abstractNum {NAMESPACES} w:abstractNumId="77">{levels}</w:abstractNum>')
    )
    numbering.append(parse_xml(f'<w:num {NAMESPACES} w:numId="77">{scheme}</w:num>'))
    numbering.append(parse_xml(f'<w:num {NAMESPACES} w:numId="78">{scheme}{restart}</w:num>'))
    document.add_paragraph("z", "List Bullet")
    assert read("a.docx", saved(document)).text.splitlines() == [
        *("1. x", "1.1 x", "1.2 x", "(a) x", "I x", "II x", "y", "1.3 x", "2. x", "2.1 x", "8. x", "- z")
    ]


def test_text_that_the_reader_passes_over_comes_last():
    document = word_file(run("Shown"), run("Hidden", "<w:vanish/>"))
    diagram = f"<data {NAMESPACES}><a:p><a:r><a:t>In a diagram</a:t></a:r></a:p></data>"
    add_part(document, "/word/diagrams/data1.xml", "diagramData", diagram)
    assert read("a.docx", saved(document)).text == "Shown\n\n[Other text in the file]\nHidden\nIn a diagram"


def test_a_workbook():
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = "Sales"
    sheet.append(["two\nlines", 0.15, None, datetime.date(2024, 2, 1), "=1+2"])
    sheet.append(["filtered", 7])
    sheet["B1"].number_format = "0%"
    sheet["A1"].comment = Comment("Checked", "Editor")
    sheet.row_dimensions[2].hidden = True
    workbook.create_sheet("Costs").append(["rent"])
    document = read("a.xlsx", saved(workbook))
    lines = [line.rstrip() for line in document.text.splitlines()]
    assert lines[:3] == ["Sales", "two / lines\t15%\t\t2024-02-01", "filtered\t7"]
    assert lines[3:] == ["A1 (Editor): Checked", "", "Costs", "rent"]
    assert "no saved result for 1 formula" in document.notices[0]


def test_a_long_sheet_is_whole():
    workbook = openpyxl.Workbook()
    for number in range(10_500):
        workbook.active.append([number])
    assert read("a.xlsx", saved(workbook)).text.split()[1:] == list(map(str, range(10_500)))


def test_a_presentation():
    deck = pptx.Presentation()
    first = deck.slides.add_slide(deck.slide_layouts[1])
    first.shapes.title.text = "Plan"
    first.placeholders[1].text = "A point"
    first.notes_slide.notes_text_frame.text = "Say it slowly"
    deck.slides.add_slide(deck.slide_layouts[6])
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text_frame.text = "Grouped"
    data = CategoryChartData()
    data.categories = ["May"]
    data.add_series("Rain", [4.5])
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 99, 9, 9, data)
    document = read("a.pptx", saved(deck))
    assert document.text.splitlines() == [
        *("[slide 1]", "Plan", "- A point", "[speaker notes]", "Say it slowly", "[slide 3]"),
        *("Grouped", "Categories: May", "Rain: 4.5"),
    ]
    assert document.notices == ()
