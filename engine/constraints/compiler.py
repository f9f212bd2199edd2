"""Compiling grammars against one model's vocabulary."""

from collections.abc import Callable
from functools import cached_property

from cachetools import LRUCache
from llguidance import LLMatcher, LLParserLimits, LLTokenizer, TokenizerWrapper

from engine.errors import RefusedError
from engine.native.vocab import Vocab

_MAX_REMEMBERED = 4  # an agent sends the same tools with every request. Each takes a few MiB.
_SPECIAL = b"\xff"  # llguidance lets no text match a token that begins with this
_LIMITS = LLParserLimits(verbose_errors=False, precompute_large_lexemes=False)


class Compiler:
    def __init__(self, vocab: Vocab, spell: Callable[[int], bytes]) -> None:
        """`spell` gives a token's text. A control token that it spells can stand for a grammar's marker."""
        self._vocab = vocab
        self._spell = spell
        self._matchers: LRUCache[str, LLMatcher] = LRUCache(_MAX_REMEMBERED)

    def matcher(self, grammar: str) -> LLMatcher:
        """A new one, at the grammar's start."""
        if grammar not in self._matchers:
            matcher = LLMatcher(self._tokenizer, grammar, log_level=0, limits=_LIMITS)
            if matcher.is_error():
                raise RefusedError(_cause(matcher.get_error()))
            self._matchers[grammar] = matcher
        return self._matchers[grammar].deep_copy()

    def tokens_for(self, text: str) -> list[int]:
        """Any tokens that spell it, which is all that a matcher asks."""
        return self._tokenizer.greedy_tokenize(text)

    @cached_property
    def _tokenizer(self) -> LLTokenizer:
        """It is made at first use, since that takes about a second for 250,000 tokens."""
        return LLTokenizer(TokenizerWrapper(_Pieces(self._vocab, self._spell)))


def check(grammar: str) -> None:
    """Raises RefusedError if it does not compile. This needs no vocabulary."""
    is_error, messages = LLMatcher.validate_grammar_with_warnings(grammar, limits=_LIMITS)
    if is_error:
        raise RefusedError(_cause(messages[0]))


class _Pieces:
    """A vocabulary, in the shape that llguidance takes."""

    bos_token_id = None

    def __init__(self, vocab: Vocab, spell: Callable[[int], bytes]) -> None:
        self.tokens = [spell(token) or _SPECIAL + b"%d" % token for token in range(vocab.size)]
        for token in vocab.endings:
            self.tokens[token] = _SPECIAL + b"%d" % token
        self.eos_token_id = max(0, vocab.eos)
        self._vocab = vocab

    def __call__(self, text: bytes) -> list[int]:
        return self._vocab.tokenize(text.decode(errors="replace"))


def _cause(error: str) -> str:
    """Without the place in the grammar, which the client has never seen."""
    return error.partition("\n")[0].rpartition("): ")[2].removeprefix("failed to compile JSON schema: ")
