import random
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from PySide6.QtCore import QUrl
from PySide6.QtGui import QColor, QDesktopServices, QGuiApplication, QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QApplication, QToolButton

from app.ui.markdown.blocks import Kind
from app.ui.markdown.parser import parse
from app.ui.markdown.view import TextView
from app.ui.markdown.worker.client import Worker
from app.ui.markdown.worker.drawing import draw_formula
from app.ui.markdown.worker.jobs import Code, Formula, framed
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


def settle(qtbot, view):
    qtbot.waitUntil(lambda: view.is_complete, timeout=60_000)


def colors_of(view):
    """For each line of code, its coloured parts."""
    content = view.content
    numbers = (n for n, block in zip(content.numbers, content.blocks, strict=True) if block.kind is Kind.CODE)
    return [
        [
            (each.start, each.length, each.format.foreground().color().name())
            for each in line.layout().formats()
        ]
        for line in map(content.findBlockByNumber, numbers)
    ]


def test_streaming_ends_as_the_whole_text_would(qtbot, view):
    view.show_text(SAMPLE)
    settle(qtbot, view)
    dice = random.Random(0)
    for _ in range(10):
        streamed = TextView(reading_font(100))
        for cut in [*sorted(dice.sample(range(len(SAMPLE)), 40)), None]:
            streamed.show_text(SAMPLE[:cut])
            QApplication.processEvents()
        settle(qtbot, streamed)
        assert layout_of(streamed) == layout_of(view)
        assert colors_of(streamed) == colors_of(view)


def test_every_kind_of_block_is_recognised():
    assert {block.kind for block in parse(SAMPLE).blocks} == set(Kind)


def test_a_formula_is_latex_until_it_is_drawn_and_is_copied_as_latex(qtbot, view):
    view.show_text(r"So $q^{17}$\(q^{17}\) and $\frac{$")
    assert view.content.toRawText() == r"So q^{17}q^{17} and \frac{"
    settle(qtbot, view)
    assert view.content.toRawText() == "So \ufffc\ufffc and \\frac{"
    view.selectAll()
    assert view.createMimeDataFromSelection().text() == r"So $q^{17}$$q^{17}$ and \frac{"


@pytest.mark.parametrize(
    "latex",
    [
        r"\frac{2}{3+" * 20 + "y" + "}" * 20,
        r"\sqrt{1+\left(" * 12 + "y" + r"\right)}" * 12,
        r"\begin{gather} a \\[1ex] b \label{x} \end{gather}",
        r"\text{if a<b & c} = 5% \tag{2}",
    ],
    ids=range(4),
)
def test_formulas_that_are_drawn(qtbot, view, latex):
    view.show_text(f"$${latex}$$")
    settle(qtbot, view)
    assert view.content.toRawText() == "\ufffc"


@pytest.mark.parametrize("latex", [r"\def\a{\a\a}\a", r"a\hspace{9999em}b", r"\href{lost}{x}"])
def test_formulas_that_stay_latex(qtbot, view, latex):
    view.show_text(f"$${latex}$$")
    settle(qtbot, view)
    assert view.content.toRawText() == latex


def test_text_that_the_math_font_lacks_is_left_to_the_system():
    picture = draw_formula(Formula(r"\frac{\text{質量}}{V_{물}} + \text{мир}", False, 16, "#000000", 1))
    above, below = picture.labels
    assert (above.text, below.text) == ("質量", "물")
    assert above.baseline < below.baseline < picture.height


def test_every_stroke_of_a_formula_has_the_colour_of_the_text():
    pixels = draw_formula(Formula(r"\overline{a}\underline{b}", True, 16, "#ffffff", 1)).pixels
    assert any(pixels)
    assert pixels[0::4] == pixels[3::4]  # white, premultiplied by its alpha


def test_a_wide_formula_fits_the_view(qtbot, view):
    wide = "+".join("abcdefghijklmnopqrstuvwxyz" * 2)
    view.show_text(f"- $${wide}$$\n\n| a | b |\n|-|-|\n| ${wide}$ | c |")
    settle(qtbot, view)
    for width in (300, 900, 500):
        view.heightForWidth(width)
        assert view.content.size().width() <= width


@pytest.fixture
def own_worker(qapp):
    """A worker, and a way to find its process."""
    others = set(psutil.Process().children())
    with closing(Worker()) as made:
        yield made, lambda: set(psutil.Process().children()) - others


def formula(latex):
    return Formula(latex, True, 16, "#000000", 1)


def test_a_child_that_dies_costs_one_formula_and_closing_waits_for_none(qtbot, own_worker):
    worker, children = own_worker
    worker.ask(formula("a"))
    worker.ask(formula("b"))
    children().pop().kill()
    qtbot.waitUntil(lambda: worker.knows(formula("b")), timeout=60_000)
    assert worker.result(formula("a")) is None
    assert not worker.result(formula("b")).isNull()
    children().pop().suspend()
    worker.ask(formula("c"))
    worker.close()
    assert not children()


def test_a_child_that_cannot_start_leaves_formulas_as_latex(qtbot, own_worker, monkeypatch, tmp_path):
    worker, _ = own_worker
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    worker.ask(formula("a"))
    worker.ask(formula("b"))
    qtbot.waitUntil(lambda: worker.knows(formula("b")))
    assert worker.result(formula("a")) is None


def test_a_job_that_runs_away_ends_its_process():
    script = """from app.ui.markdown.worker import child, coloring
import re
child.MAX_JOB_SECONDS = 0.05
coloring.color_code = lambda job: re.match("(a+)+b", job.text)
child.serve()"""
    job = framed(Code("a" * 99, "", ""))
    ended = subprocess.run([sys.executable, "-c", script], input=job, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stdout, ended.stderr) == (1, b"", b"")


def test_the_images_that_are_kept_are_bounded_in_bytes(qtbot, own_worker, monkeypatch):
    worker, _ = own_worker
    monkeypatch.setattr("app.ui.markdown.worker.client.MAX_MEMO_BYTES", 10_000)
    jobs = [formula(f"x^{{{n}}}") for n in range(20)]
    for job in jobs:
        worker.ask(job)
    qtbot.waitUntil(lambda: worker.knows(jobs[-1]), timeout=60_000)
    assert 0 < sum(worker.result(job).sizeInBytes() for job in jobs if worker.knows(job)) <= 10_000


@pytest.mark.parametrize("code", [CODE, f"{CODE}\n{'x = [1, 2]; ' * 900}\nend"], ids=["short", "long"])
def test_code_is_highlighted_and_copied_byte_for_byte(qtbot, view, code):
    view.show_text(f"```cpp\n{code}\n```")
    settle(qtbot, view)
    view.grab()
    view.findChild(QToolButton).click()
    assert QGuiApplication.clipboard().text() == code
    assert len({color for line in colors_of(view) for _, _, color in line}) > 3


def test_a_paragraph_that_was_cut_is_copied_whole(qtbot, view):
    text = "Some words. " * 1000 + "End."
    view.show_text(text)
    settle(qtbot, view)
    view.selectAll()
    assert view.createMimeDataFromSelection().text() == text


def test_rows_beyond_the_limit_on_tables_are_text(view, monkeypatch):
    monkeypatch.setattr("app.ui.markdown.typesetter.MAX_CELLS", 10)
    view.show_text(f"| a | b |\n|-|-|\n{ROWS}")
    assert len(view.content.rootFrame().childFrames()) == 1
    assert view.toPlainText().endswith("38 | x | \n39 | x | ")


def test_a_long_string_keeps_its_colour_across_windows(qtbot, view):
    code = "x = 1\n" * 30 + '"""\n' + "if text\n" * 20 + '"""\nif y: pass\n'
    view.show_text(f"```python\n{code}```")
    settle(qtbot, view)
    *string, keyword = (line[0][2] for line in colors_of(view)[30:])
    assert len(set(string)) == 1
    assert keyword not in string


def test_right_to_left_markers_are_on_the_right(view):
    view.show_text("- אחת\n- שתיים")
    image = view.grab().toImage()
    ground = image.pixel(300, 300)
    inked = [x for x in range(5, 595) if any(image.pixel(x, y) != ground for y in range(5, 40))]
    assert 500 < min(inked) < 578 < max(inked)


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
