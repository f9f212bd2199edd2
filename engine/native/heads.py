"""A model's prediction heads, kept in step with each of its sequences.

The heads guess what follows a token from that token and the model's hidden row of the position before it.
Qwen's heads have a KV cache of their own, and must be given every token in that way. None of its cells
depends on an earlier one, so a gap, as at an image, only makes the guesses poorer. Gemma's heads read the
model's KV cache, and need only the last row.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cache.spans import State
from engine.native.context import SCRATCH
from engine.native.heads_context import BATCH_TOKENS, Guess, HeadsContext, Rows, Step
from engine.native.memory import _WHOLE, Sequences


class Run(NamedTuple):
    """The tokens of one sequence in a batch."""

    sequence: int
    position: int
    tokens: Sequence[int]
    outputs: int  # so many of the last tokens have logits


class Question(NamedTuple):
    """What follows this token, which has been sampled and not yet decoded?"""

    sequence: int
    position: int
    token: int
    max_tokens: int


@dataclass
class _Tail:
    """The end of one sequence."""

    position: int = 0  # of the next token
    row: Rows | None = None  # the carried row, of the position before, if it is known
    backlog: list[Step] = field(default_factory=list)  # the last steps, which have no cells yet


class Heads:
    """Tokens wait in a backlog until a proposal needs their cells, and then share its first pass."""

    def __init__(self, context: HeadsContext) -> None:
        self.context = context
        self._cells = Sequences(context)
        self._tails: defaultdict[int, _Tail] = defaultdict(_Tail)
        self._unknown_row = np.zeros(context.width, np.float32)

    def follow(self, runs: Sequence[Run]) -> None:
        """Call it after each batch of the model, with the batch's runs in their order."""
        if not self.context.keeps_cells:
            runs = [_part_with_logits(run) for run in runs]
        rows = iter(self.context.model_rows(sum(len(run.tokens) for run in runs)))
        for run in runs:
            tail = self._tails[run.sequence]
            if len(tail.backlog) >= BATCH_TOKENS:
                self._catch_up(run.sequence)
            row = self.row_before(run.sequence, run.position)
            for position, token in enumerate(run.tokens, run.position):
                tail.backlog.append(Step(run.sequence, position, token, row))
                row = next(rows)
            tail.position = run.position + len(run.tokens)
            tail.row = row

    def propose(self, questions: Sequence[Question]) -> dict[int, list[Guess]]:
        """The guesses for each sequence. All sequences share a pass, and no guess leaves a cell behind."""
        proposals: dict[int, list[Guess]] = {question.sequence: [] for question in questions}
        limits = {question.sequence: question.max_tokens for question in questions}
        steps = [
            Step(sequence, position, token, self.row_before(sequence, position))
            for sequence, position, token, max_tokens in questions
            if max_tokens > 0
        ]
        while steps:
            backlog = self._take_backlogs(step.sequence for step in steps)
            guesses = self.context.decode(backlog, steps)
            for step, guess in zip(steps, guesses, strict=True):
                proposals[step.sequence].append(guess)
            steps = [
                self._step_after(step, guess)
                for step, guess in zip(steps, guesses, strict=True)
                if len(proposals[step.sequence]) < limits[step.sequence]
            ]
        for question in questions:
            self._cells.remove(question.sequence, question.position)
        return proposals

    def row_before(self, sequence: int, position: int) -> Rows:
        """Zeros stand in for a row that is not known, as at the start or after an image."""
        tail = self._tails[sequence]
        return tail.row if tail.position == position and tail.row is not None else self._unknown_row

    def carry(self, sequence: int, position: int, row: Rows) -> None:
        """End the sequence before this position, with the row that was saved there."""
        self.truncate(sequence, position)
        self._tails[sequence].row = row

    def fork(self, source: int, target: int) -> None:
        """The two share their cells, as they do in the model."""
        self._catch_up(source)
        self._cells.remove(target)
        self._cells.copy(source, target)
        tail = self._tails[source]
        self._tails[target] = _Tail(tail.position, tail.row)

    def truncate(self, sequence: int, position: int) -> None:
        """The carried row stays known only within the last batch. Position 0 clears the sequence."""
        tail = self._tails[sequence]
        self._cells.remove(sequence, position)
        if position != tail.position:
            tail.row = next((step.row for step in tail.backlog if step.position == position), None)
            tail.position = position
            tail.backlog = [step for step in tail.backlog if step.position < position]

    def cut(self, sequence: int, start: int, end: int) -> State:
        self._catch_up(sequence)
        self._cells.copy(sequence, SCRATCH, start, end)
        state = self._cells.save(SCRATCH, _WHOLE)
        self._cells.remove(SCRATCH)
        return state

    def graft(self, sequence: int, state: State) -> None:
        self._catch_up(sequence)
        self._cells.load(SCRATCH, state, _WHOLE)
        self._cells.copy(SCRATCH, sequence)
        self._cells.remove(SCRATCH)

    def _step_after(self, step: Step, guess: Guess) -> Step:
        """Heads that read the model's KV cache were trained to make every guess from the same position."""
        position = step.position + 1 if self.context.keeps_cells else step.position
        return Step(step.sequence, position, guess.token, guess.row)

    def _catch_up(self, sequence: int) -> None:
        self.context.decode(self._take_backlogs([sequence]))

    def _take_backlogs(self, sequences: Iterable[int]) -> list[Step]:
        steps = []
        for sequence in sequences:
            steps += self._tails[sequence].backlog
            self._tails[sequence].backlog = []
        return steps if self.context.keeps_cells else []


def _part_with_logits(run: Run) -> Run:
    skipped = len(run.tokens) - run.outputs
    return Run(run.sequence, run.position + skipped, run.tokens[skipped:], run.outputs)
