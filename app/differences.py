"""Where a text differs from others, word by word, in a time that grows only with their length."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rapidfuzz.distance import Indel

Range = tuple[int, int]  # of characters
Phrase = tuple[str, ...]

# Chinese and Japanese have no spaces, so each of their characters is a word. So is each punctuation mark.
_WORD = re.compile(r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")
# Any two texts share stray words, so only so many in a row count as the same.
_PHRASE_WORDS = 3
# Aligning takes the square of the length, so longer texts are aligned a window at a time.
WINDOW_PHRASES = 8000


def differences(text: str, others: Iterable[str]) -> list[Range]:
    """The stretches of the text that at least one of the others does not have in that place."""
    words = list(_WORD.finditer(text))
    phrases = _phrases([word[0] for word in words])
    shared = set(range(len(words)))
    for other in others:
        matched = _matched(phrases, _phrases(_WORD.findall(other)))
        shared &= {last_word - back for last_word in matched for back in range(_PHRASE_WORDS)}
    runs = [list(run) for is_shared, run in groupby(range(len(words)), shared.__contains__) if not is_shared]
    return [(words[run[0]].start(), words[run[-1]].end()) for run in runs]


def _phrases(words: Sequence[str]) -> list[Phrase]:
    """Phrase n ends with word n. Blanks pad both ends, so that a shared beginning or end always counts."""
    blanks = [""] * (_PHRASE_WORDS - 1)
    padded = [*blanks, *words, *blanks]
    return [tuple(padded[index : index + _PHRASE_WORDS]) for index in range(len(words) + len(blanks))]


def _matched(ours: Sequence[Phrase], theirs: Sequence[Phrase]) -> Iterator[int]:
    """The indices of our phrases in a longest common subsequence of the two."""
    our_start = 0
    their_start = 0
    while our_start < len(ours) and their_start < len(theirs):
        our_window = ours[our_start : our_start + WINDOW_PHRASES]
        their_window = theirs[their_start : their_start + WINDOW_PHRASES]
        our_step = 0
        their_step = 0
        for block in Indel.opcodes(our_window, their_window):
            if block.tag == "equal":
                yield from range(our_start + block.src_start, our_start + block.src_end)
                our_step = block.src_end
                their_step = block.dest_end
        # The next windows begin where the texts last agreed, unless that is too little progress.
        if max(our_step, their_step) < WINDOW_PHRASES // 2:
            our_step = WINDOW_PHRASES
            their_step = WINDOW_PHRASES
        our_start += our_step
        their_start += their_step
