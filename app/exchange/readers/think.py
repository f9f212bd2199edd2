"""Reasoning that a program left in a reply's text, between tags."""

import re

_THINK = re.compile(r"\s*<(think|thinking|thought|reasoning)>(.*?)(?:</\1>\s*|\Z)", re.DOTALL)


def split_reasoning(text: str) -> tuple[str, str]:
    """The reply and its reasoning. One that was stopped lacks the closing tag."""
    think = _THINK.match(text)
    return (text[think.end() :], think[2].strip()) if think else (text, "")
