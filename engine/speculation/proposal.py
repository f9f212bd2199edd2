"""What a proposer offers."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Proposal:
    tokens: list[int]
    chances: list[float]  # for each token, that it and all before it will be accepted


class Proposer(Protocol):
    def extend(self, tokens: list[int]) -> None:
        """The reply has gone on with these."""

    def propose(self, max_tokens: int) -> Proposal: ...
