"""Each rule, as the window's blocks and the exported page show it."""

import re
from html import unescape

import pytest

from app.markdown.html import html_of
from app.ui.markdown.parser import parse


def runs_of(text):
    return [run for block in parse(text).blocks for run in block.runs]


def formulas_of(text):
    in_window = [run.text for run in runs_of(text) if run.math]
    assert list(map(unescape, re.findall(r"(?s)<annotation[^>]*>(.*?)<", html_of(text)))) == in_window
    return in_window


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        (r"Was $20, now $15; \(x_i^2\)", ["x_i^2"]),
        (r"Pay $5 ($\alpha$) or $\$1.50$", [r"\alpha", r"\$1.50"]),
        ("If $ n > 1 $, or $ k $, the $n$th and $2x$", ["n > 1", "k", "n", "2x"]),
        ("当$x>0$时，$y$는", ["x>0", "y"]),
        (r"$Na^+$, $a, b$, $f(x) dx$, $+$ and $AB$", ["Na^+", "a, b", "f(x) dx", "+", "AB"]),
        ("> > $$\n> > a\n> > - b\n> > $$", ["a\n- b"]),
        ("1. So:\n   \\[\n   a\n   + b\n   \\]", ["a\n+ b"]),
        ("Hence $$\na\n- b\n$$ and so\n$$\nc\n$$", ["a\n- b", "c"]),
        (
            "So\n\\begin{align*}\na &= 1 \\\\\n- b &= 2\n\\end{align*}",
            ["\\begin{align*}\na &= 1 \\\\\n- b &= 2\n\\end{align*}"],
        ),
        ("$A = \\begin{matrix}\n1\n\\end{matrix}$", ["A = \\begin{matrix}\n1\n\\end{matrix}"]),
        ("$$\n\nx = 1\n\n$$", ["x = 1"]),
    ],
)
def test_formulas(text, formulas):
    assert formulas_of(text) == formulas


@pytest.mark.parametrize(
    "text",
    [
        "$5-$10, $5/$6 or $1,000+$200",
        "From $ 5 to $ 10, or $ 5 - $ 7",
        "5 $ + 3 $ = 8 $ in all",
        "$5 here and 10$ there",
        "US$5 or C$7",
        "价格$5，折后$3，运费2$",
        "$HOME/$USER and $a_b=$cd",
        "Rated $$ or perhaps $$, never $$$",
        "It costs $$ here\nand even $$ there",
    ],
)
def test_dollars_that_stay_dollars(text):
    assert formulas_of(text) == []
    assert "".join(run.text for run in runs_of(text)) == text.replace("\n", "")


def test_the_space_between_rows_is_not_shown():
    page = html_of(r"\[ \begin{aligned} a &= b \\[.5em] c &= d \\ [2pt] e \end{aligned} \]")
    assert unescape(re.sub(r"<annotation.*|<[^>]*>", "", page)) == "a=bc=de"


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| `a || b` | c |", ["a || b", "c"]),
        (r"| `a \| b` | c \| d |", ["a | b", "c | d"]),
        (r"| $|x|$ | \(P(a|b)\) |", ["|x|", "P(a|b)"]),
        (r"| $\|x\|$ | $a\|b$ |", [r"\|x\|", "a|b"]),
        ("| $ | $ |", ["$", "$"]),
        ("| a ` | b ` |", ["a `", "b `"]),
        ("| a | b | c | d |", ["a", "b | c | d"]),
        ("| a<br>b<BR />c | `<br>` |", ["a\u2028b\u2028c", "<br>"]),
    ],
)
def test_cells_are_whole(row, cells):
    text = f"| x | y |\n|---|---|\n{row}"
    (table,) = parse(text).blocks
    assert ["".join(run.text for run in cell.runs) for cell in table.rows[1]] == cells
    page = re.sub(r"<math.*?x-tex\">", "", html_of(text)).replace("<br />\n", "\u2028")
    assert [unescape(re.sub("<[^>]*>", "", cell)) for cell in re.findall("<td>(.*)</td>", page)] == cells


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("これは**「重要」**です", "「重要」"),
        ("**경고(주의)**를", "경고(주의)"),
        ("**提示：**Use it", "提示："),
    ],
)
def test_bold_without_spaces_around_it(text, bold):
    assert [run.text for run in runs_of(text) if run.bold] == [bold]
    assert f"<strong>{bold}</strong>" in html_of(text)


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("(see https://a.example/b_(c)_d).", "https://a.example/b_(c)_d"),
        ("**https://a.example/__init__.py**", "https://a.example/__init__.py"),
        ("访问https://a.example获取，好", "https://a.example"),
        ("Try www.a.example!", "https://www.a.example"),
        ("[https://a.example](https://b.example)", "https://b.example"),
        ("[1]: https://a.example", "https://a.example"),
    ],
)
def test_links(text, link):
    assert [run.link for run in runs_of(text) if run.link] == [link]
    assert re.findall('href="([^"]*)"', html_of(text)) == [link]


def test_checkboxes():
    text = "- [x] one\n- [ ] two\n\n7. [X] three"
    assert [block.marker for block in parse(text).blocks] == ["☑", "☐", "7. ☑"]
    assert ["checked" in box for box in re.findall("<input[^>]*disabled[^>]*>", html_of(text))] == [
        True,
        False,
        True,
    ]


def test_direction():
    text = "- Qt هي مكتبة كبيرة\n\nPlain, with שלום inside"
    assert [block.is_rtl for block in parse(text).blocks] == [True, False]
    assert '<ul dir="rtl">' in html_of(text)


def test_a_formula_puts_nothing_but_mathml_in_the_page():
    page = html_of(
        r"$\text{<img src=a onerror=b>}$ $\style{background:url(c)}{x}$ $\href{d}{d}$ $\text{&lt;b&gt;}$"
    )
    tags = " ".join(re.findall("<[^>]*>", page))
    assert "<math" in tags
    assert not re.search(r"img|src|style|href|<b>", tags)
