"""The numbers of sampling as people see them: their titles, ranges and explanations."""

from dataclasses import dataclass

from cache.settings import LARGEST


@dataclass(frozen=True)
class Field:
    title: str
    explanation: str
    least: float
    most: float  # that can be typed
    step: float = 1  # a field whose step is whole takes only whole numbers
    slider_end: float = 0  # 0: it has no slider
    when_empty: str = ""  # the placeholder of a field for which models recommend nothing


USUAL = {
    "temperature": Field("Temperature", "Low is focused and predictable. High is varied.", 0, 5, 0.05, 2),
    "max_tokens": Field("Longest reply", "In tokens, reasoning included.", 0, LARGEST, when_empty="No limit"),
}
WORD_CHOICE = {
    "top_k": Field("Top k", "Choose among only so many of the likeliest tokens. 0 is off.", 0, 1000, 1, 200),
    "top_p": Field("Top p", "Keep the likeliest tokens that add up to this share. 1 is off.", 0, 1, 0.01, 1),
    "min_p": Field("Min p", "Drop tokens below this share of the best one's chance.", 0, 1, 0.01, 0.5),
    "xtc_probability": Field(
        "XTC chance", "How often the obvious tokens are passed over. For prose, not code.", 0, 1, 0.05, 1
    ),
    "xtc_threshold": Field(
        "XTC threshold", "A token this likely counts as obvious. One of them always stays.", 0, 1, 0.01, 0.5
    ),
    "seed": Field("Seed", "The same seed makes the same choices again.", 0, LARGEST, when_empty="Random"),
}
REPETITION = {
    "dry_multiplier": Field(
        "DRY strength", "Discourages repeating whole phrases. Try 0.8. 0 is off.", 0, 10, 0.05, 2
    ),
    "dry_penalty_last_n": Field(
        "DRY range", "Tokens that DRY looks back on. Stories want thousands.", 0, 2**20, 64, 8192
    ),
    "dry_allowed_length": Field("DRY allowance", "So many tokens in a row may repeat freely.", 1, 100, 1, 10),
    "dry_base": Field("DRY growth", "How fast the penalty grows with each further token.", 1, 10, 0.05, 4),
    "repeat_penalty": Field("Repeat penalty", "Discourages every recent token. 1 is off.", 0.5, 2, 0.01, 2),
    "presence_penalty": Field(
        "Presence penalty", "A flat cost for a recent token, which invites new topics.", -2, 2, 0.05, 2
    ),
    "frequency_penalty": Field("Frequency penalty", "A cost for each recent use of a token.", -2, 2, 0.05, 2),
}
