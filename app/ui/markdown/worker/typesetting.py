"""From LaTeX to SVG with ziamath, and two additions to it. Subclassing a node registers it for its tag."""

import re
from collections.abc import Iterator
from html import escape, unescape
from typing import Any
from unicodedata import category, east_asian_width
from xml.etree.ElementTree import Element, SubElement, fromstring

import ziamath
from ziafont.fonttypes import BBox
from ziamath.nodes.mnode import Mnode
from ziamath.nodes.mrow import Mrow
from ziamath.tex import tex2mml
from ziamath.zmath import denamespace, loadedfonts

from app.markdown.latex import shows_everything, simplified
from app.ui.markdown.worker.jobs import Formula

LABEL_TAG = "label"

ziamath.config.svg2 = False  # QtSvg draws no <symbol>


class _Row(Mrow, tag="mrow"):
    """A row is laid out twice, first to measure it. If its inner rows did the same while it is measured,
    the work would double with each level of a fraction."""

    def _get_height_nostretch(self, line: list[Element], **kwargs: Any) -> Any:
        return (0, 0) if kwargs.get("nostretch") else super()._get_height_nostretch(line, **kwargs)


class _Label(Mnode, tag=LABEL_TAG):
    """Room for text that the font has no glyphs for, such as Chinese or Arabic."""

    def __init__(self, element: Element, parent: Mnode, **kwargs: Any) -> None:
        super().__init__(element, parent, **kwargs)
        self.char = element.text or ""
        size = self.glyphsize
        self.bbox = BBox(0, size * sum(map(_ems, self.char)), -0.2 * size, 0.85 * size)

    def draw(self, x: float, y: float, svg: Element) -> tuple[float, float]:
        place = {
            "x": x,
            "y": y,
            "width": self.bbox.xmax,
            "size": self.glyphsize,
            "fill": self.style.mathcolor,
        }
        SubElement(svg, LABEL_TAG, {name: str(value) for name, value in place.items()}).text = self.char
        return x + self.bbox.xmax, y


def svg_of(formula: Formula) -> Element | None:
    """None if it cannot be shown whole."""
    try:
        latex = simplified(formula.latex)
        mathml = denamespace(fromstring(_well_formed(tex2mml(latex, inline=formula.inline))))
        mathml.set("mathcolor", formula.color)
        _mark_labels(mathml)
        math = ziamath.Math(mathml, size=formula.pixel_size)
        svg: Element = math.svgxml()
    except Exception:  # the LaTeX parser's errors share no base
        return None
    for element in svg.iterfind("rect[@fill='black']"):  # ziamath gives \overline and \underline no colour
        element.set("fill", formula.color)
    return svg if shows_everything(latex, "".join(_characters(math.node))) else None


def _well_formed(mathml: str) -> str:
    """The converter does not escape what is in \\text."""
    return re.sub(r"(<mtext[^<>]*>)(.*?)(?=</mtext>)", lambda m: m[1] + escape(unescape(m[2])), mathml)


def _mark_labels(mathml: Element) -> None:
    font = loadedfonts["default"]
    for element in mathml.iter():
        if any(not font.glyphindex(each) and not each.isspace() for each in element.text or ""):
            element.tag = LABEL_TAG


def _ems(character: str) -> float:
    if category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 1 if east_asian_width(character) in "WF" else 0.55


def _characters(node: Any) -> Iterator[str]:
    yield getattr(node, "char", "")
    for child in node.nodes:
        yield from _characters(child)
