"""Ending a streamed text at any of some strings, none of which may leak out."""

from collections.abc import Iterable, Sequence


def undecided_length(text: str, endings: Iterable[str]) -> int:
    """How much of the text's end could be the start of one of these."""
    sizes = (
        size
        for ending in endings
        for size in range(1, min(len(ending), len(text) + 1))
        if text.endswith(ending[:size])
    )
    return max(sizes, default=0)


class StopFilter:
    def __init__(self, strings: Sequence[str]) -> None:
        self._strings = [string for string in strings if string]
        self._held = ""
        self.found = ""  # the string at which the text has stopped

    def feed(self, text: str, is_last: bool = False) -> str:
        if self.found:
            return ""
        text = self._held + text
        places = {each: index for each in self._strings if (index := text.find(each)) >= 0}
        if places:
            # The first to be complete counts, as it would if the text came letter by letter.
            self.found = min(places, key=lambda each: (places[each] + len(each), places[each]))
            return text[: places[self.found]]
        certain = len(text) - (0 if is_last else undecided_length(text, self._strings))
        self._held = text[certain:]
        return text[:certain]
