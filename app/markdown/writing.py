"""Putting text into Markdown so that it comes out as it went in."""

import re

from app.markdown.rules import PARSER


def literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&#!|~$])", r"\\\1", text)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def with_fence_closed(text: str) -> str:
    """Close a code block that the text leaves open, since it would take in all that follows."""
    if "```" in text or "~~~" in text:
        last = PARSER.parse(f"{text}\n\nafter")[-1]
        return f"{text}\n{last.markup}" if last.type == "fence" else text
    return text
