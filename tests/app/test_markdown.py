import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QUrl
from PySide6.QtGui import QColor, QDesktopServices, QGuiApplication, QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QToolButton

from app.ui.markdown.blocks import Kind
from app.ui.markdown.parser import parse
from app.ui.markdown.view import TextView
from app.ui.theme import reading_font

CODE = '#include <vector>\n\n\tif (a && b) {\u00a0}  \n"😀"'
ROWS = "".join(f"| {number} | x |\n" for number in range(40))
SAMPLE = f"""# Title 😀

Some **bold**, *slanted* and `code` text,
a second line with \\(x_i^2\\) and a [link](https://example.org).

1. one
2. two
   - inner

   ```cpp
   int x;
   ```

> quoted

| a | b |
|---|--:|
| 1 | **2** |
{ROWS}

The formula is:
\\[
a
- b
\\]
---
```cpp
{CODE}
```
The end."""


@pytest.fixture
def view(qtbot):
    widget = TextView(reading_font(100))
    qtbot.addWidget(widget)
    widget.resize(600, 900)
    return widget


def layout_of(view):
    blocks = (view.content.findBlockByNumber(number) for number in range(view.content.blockCount()))
    return [(b.text(), b.blockFormat().leftMargin(), b.blockFormat().topMargin()) for b in blocks]


@settings(max_examples=30)
@given(st.sets(st.integers(0, len(SAMPLE)), max_size=40))
def test_streaming_ends_as_the_whole_text_would(qapp, cuts):
    whole, streamed = TextView(reading_font(100)), TextView(reading_font(100))
    whole.show_text(SAMPLE)
    for cut in [*sorted(cuts), None]:
        streamed.show_text(SAMPLE[:cut])
    assert streamed.content.blocks == whole.content.blocks
    assert layout_of(streamed) == layout_of(whole)


def test_every_kind_of_block_is_recognised():
    assert {block.kind for block in parse(SAMPLE).blocks} == set(Kind)


def test_two_prices_and_one_formula():
    (block,) = parse(r"Was $20, now $15; \(x_i^2\)").blocks
    assert [(run.text, run.math) for run in block.runs] == [("Was $20, now $15; ", False), ("x_i^2", True)]


def test_a_formula_is_drawn_and_copied_as_latex(view):
    view.show_text(r"So $a^2$ and $\frac{$")
    assert view.content.toRawText() == "So \ufffc and \\frac{"
    view.selectAll()
    assert view.createMimeDataFromSelection().text() == r"So $a^2$ and \frac{"


def test_code_is_highlighted_and_copied_byte_for_byte(view):
    view.show_text(f"```cpp\n{CODE}\n```")
    view.grab()
    view.findChild(QToolButton).click()
    assert QGuiApplication.clipboard().text() == CODE
    assert len({run.syntax for block in view.content.blocks for run in block.runs}) > 3


def test_a_long_string_keeps_its_colour_across_windows():
    code = "x = 1\n" * 30 + '"""\n' + "if text\n" * 20 + '"""\nif y: pass\n'
    lines = [block.runs[0] for block in parse(f"```python\n{code}```").blocks if block.kind is Kind.CODE]
    assert all("String" in run.syntax for run in lines[30:-1])
    assert "Keyword" in lines[-1].syntax


def test_a_selection_outlasts_the_stream(view):
    view.show_text("pick these words and **bo")
    cursor = view.textCursor()
    cursor.setPosition(5)
    cursor.setPosition(16, QTextCursor.MoveMode.KeepAnchor)
    view.setTextCursor(cursor)
    view.show_text("pick these words and **bold** more\n\nand more")
    assert view.textCursor().selectedText() == "these words"


def test_no_image_is_loaded(view, tmp_path):
    image = QImage(9, 9, QImage.Format.Format_RGB32)
    image.fill(QColor("red"))
    image.save(str(tmp_path / "x.png"))
    url = QUrl.fromLocalFile(tmp_path / "x.png")
    view.show_text(f'![a](http://127.0.0.1:9/x.png) ![b]({tmp_path}/x.png) <img src="{url.toString()}">')
    assert "\ufffc" not in view.content.toRawText()
    assert view.loadResource(QTextDocument.ResourceType.ImageResource, url).isNull()


def test_only_web_and_mail_links_open(view, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.scheme()))
    for link in ("https://a.example", "file:///etc/hosts", "/etc/hosts", "smb://a/b", "mailto:a@a.example"):
        view.anchorClicked.emit(QUrl(link))
    assert opened == ["https", "mailto"]
