"""A formula as MathML, which a browser draws without a script or a download."""

import re
from html import escape, unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from app.markdown.latex import shows_everything, simplified

# LaTeX can also ask for links, styles and classes. Only these, which place things, reach the page.
_ATTRIBUTES = re.compile(
    r"accent(?:under)?|column(?:align|lines|spacing)|depth|displaystyle|fence|form|height|largeop|line"
    r"(?:break|thickness)|[lr]space|math(?:size|variant)|m(?:ax|in)size|movablelimits|notation|row"
    r"(?:lines|spacing)|scriptlevel|stretchy|width"
)


def mathml(latex: str, inline: bool) -> str | None:
    """None if it cannot be shown whole. The LaTeX comes along as an annotation."""
    try:
        simple = simplified(latex)
        formula = convert_to_element(simple)
        body = "".join(map(_markup, formula))
    except Exception:  # the LaTeX parser's errors share no base
        return None
    if not shows_everything(simple, unescape("".join(formula.itertext()))):
        return None
    annotation = f'<annotation encoding="application/x-tex">{escape(latex)}</annotation>'
    display = "inline" if inline else "block"
    return (
        f'<math display="{display}" dir="ltr"><semantics><mrow>{body}</mrow>{annotation}</semantics></math>'
    )


def _markup(element: Element) -> str:
    """The converter leaves entities in the text, and escapes nothing else."""
    attributes = "".join(
        f' {name}="{escape(value)}"' for name, value in element.items() if _ATTRIBUTES.fullmatch(name)
    )
    content = escape(unescape(element.text or "")) + "".join(map(_markup, element))
    return f"<{element.tag}{attributes}>{content}</{element.tag}>"
