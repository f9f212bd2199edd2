"""The prediction heads' driver, beside a bare model that is driven by hand."""

import json
import re
import shutil
import subprocess
import time
import urllib.request
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.error import HTTPError

import numpy as np
import pytest

from cache.symbols import positions_in
from engine.chat import ModelOptions, Placement
from engine.loading.heads import heads_of
from engine.native.context import Context, Run
from engine.native.heads import Heads, Question
from engine.native.heads_context import HeadsContext
from engine.native.heads_memory import HeadsMemory
from engine.native.memory import RejectedStateError, SpanMemory
from engine.native.vision import Vision
from engine.native.weights import Weights
from tests.addons import picture
from tests.heads import KINDS, projector_for, write_with_heads

# A wrong row or a missing cell moves the heads' own rows by over ten times as much.
ROUNDING = 0.01
PROPOSED = 3


class Driver:
    def __init__(self, path, resources):
        placement = Placement(2048, 0, takes_images=True, sequences=4, heads=str(heads_of(path)))
        weights = resources.enter_context(closing(Weights(path, placement)))
        self.context = resources.enter_context(closing(Context(weights, ModelOptions(threads=1), placement)))
        self.model_memory = SpanMemory(self.context)
        self.heads = Heads(resources.enter_context(closing(HeadsContext(self.context))))
        self.memory = HeadsMemory(self.context, self.model_memory, self.heads)

    def decode(self, *runs):
        rows = self.context.decode(runs)
        self.heads.follow(runs)
        return rows

    def read(self, tokens, position=0, sequence=0):
        """Returns the likeliest token to follow."""
        return int(self.decode(Run(sequence, position, tokens, 1))[0][0].argmax())

    def propose(self, unread=(50,), sequence=0):
        return self.heads.propose([Question(sequence, unread, PROPOSED)])[sequence]

    def write(self, prompt, count):
        """The greedy reply, and what was proposed before each of its tokens was decoded."""
        reply = [self.read(prompt)]
        proposals = []
        for position in range(len(prompt), len(prompt) + count):
            proposals.append(self.propose(reply[-1:]))
            reply.append(self.read(reply[-1:], position))
        return reply, proposals


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def model(kind, tmp_path):
    return write_with_heads(tmp_path / "model.gguf", kind)


@pytest.fixture
def driver(model):
    with ExitStack() as resources:
        yield lambda: Driver(model, resources)


def text(count, seed=0):
    return np.random.default_rng(seed).integers(5, 300, count).tolist()


def tokens_of(guesses):
    return [guess.token for guess in guesses]


def distance(first, second):
    return max(np.abs(one.row - other.row).max() for one, other in zip(first, second, strict=True))


def after_reading(driver, tokens):
    alone = driver()
    alone.read(tokens)
    return alone.propose()


def test_some_proposals_are_right_and_some_are_not(driver):
    reply, proposals = driver().write(text(40), 100)
    right = sum(guesses[0].token == token for guesses, token in zip(proposals, reply[1:], strict=True))
    assert 25 < right < 95
    assert len(set(reply)) > 10


def test_a_wrong_row_shows(driver):
    wrong, tokens = driver(), text(40)
    wrong.read(tokens[:-1])
    stale = wrong.heads.carried_row(0)
    wrong.read(tokens[-1:], 39)
    wrong.heads.carry(0, stale)
    assert distance(wrong.propose(), after_reading(driver, tokens)) > 10 * ROUNDING


def test_proposals_do_not_depend_on_batches_or_on_earlier_proposals(driver):
    sliced, tokens = driver(), text(400)
    sliced.decode(Run(0, 0, tokens[:150]))
    sliced.read(tokens[150:390], 150)
    for position in range(390, 400):
        sliced.propose()
        sliced.read(tokens[position : position + 1], position)
    assert distance(sliced.propose(), after_reading(driver, tokens)) < ROUNDING


def test_several_sequences_share_batches_and_proposals(driver):
    together = driver()
    texts = {0: text(60, 0), 2: text(200, 1), 3: text(35, 2)}
    together.decode(Run(2, 0, texts[2][:30]), Run(0, 0, texts[0][:59], 1))
    together.decode(Run(3, 0, texts[3], 4), Run(0, 59, texts[0][59:], 1), Run(2, 30, texts[2][30:], 1))
    counts = {0: 1, 2: 3, 3: 2}
    proposals = together.heads.propose([Question(sequence, [50], counts[sequence]) for sequence in texts])
    for sequence, tokens in texts.items():
        assert distance(proposals[sequence], after_reading(driver, tokens)[: counts[sequence]]) < ROUNDING


def test_forks_go_their_own_ways(driver):
    forked, shared = driver(), text(50)
    forked.read(shared)
    forked.memory.fork(0, 3)
    assert distance(forked.propose(sequence=3), after_reading(driver, shared)) < ROUNDING
    ends = {0: text(3, 1), 3: text(5, 2)}
    forked.decode(*(Run(sequence, 50, end, 1) for sequence, end in ends.items()))
    for sequence, end in ends.items():
        assert distance(forked.propose(sequence=sequence), after_reading(driver, shared + end)) < ROUNDING


@pytest.mark.parametrize("kept", [1, 3])
def test_rejected_tokens_leave_no_trace(driver, kept):
    rewound, tokens = driver(), text(44)
    rewound.read(tokens[:40])
    if rewound.memory.needs_bookmarks:
        rewound.memory.bookmark(0)
    rewound.decode(Run(0, 40, tokens[40:], 4))
    if rewound.memory.needs_bookmarks:
        rewound.memory.return_to_bookmark(0, 40)
        rewound.memory.drop_bookmark()
        unread = tokens[40 : 40 + kept]
        assert rewound.propose([*text(kept, 1), 50]) == []  # the model has given no rows for these
    else:
        rewound.memory.truncate(0, 40 + kept)
        unread = []
    assert distance(rewound.propose([*unread, 50]), after_reading(driver, tokens[: 40 + kept])) < ROUNDING
    rewound.read([*unread, 60], 40 + kept - len(unread))
    assert distance(rewound.propose(), after_reading(driver, [*tokens[: 40 + kept], 60])) < ROUNDING


def test_a_return_to_a_checkpoint(driver):
    rewound, tokens = driver(), text(40)
    rewound.read(tokens)
    checkpoint = rewound.memory.checkpoint(0)
    rewound.read(text(300, 1), 40)
    rewound.propose()
    rewound.memory.strip(0, 40)
    rewound.memory.load_checkpoint(0, checkpoint)
    assert distance(rewound.propose(), after_reading(driver, tokens)) < ROUNDING


def test_a_cleared_sequence_starts_anew(driver):
    reused, tokens = driver(), text(20)
    reused.write(text(200, 1), 2)
    reused.memory.clear(0)
    reused.read(tokens)
    assert distance(reused.propose(), after_reading(driver, tokens)) < ROUNDING


@pytest.mark.parametrize("grafts_cells", [True, False])
def test_spans_and_a_checkpoint_restore_the_proposals(driver, kind, grafts_cells):
    parked, restored, tokens = driver(), driver(), text(300)
    parked.read(tokens)
    for start, end in [(0, 256), (256, 300)]:
        span = parked.memory.cut(0, start, end)
        assert len(span) == parked.memory.span_bytes(end - start)
        (restored.memory if grafts_cells else restored.model_memory).graft(2, span)
    restored.memory.strip(2, 300)
    restored.memory.load_checkpoint(2, parked.memory.checkpoint(0))
    gap = distance(restored.propose(sequence=2), after_reading(driver, tokens))
    assert gap < ROUNDING if grafts_cells or kind == "assistant" else gap > 10 * ROUNDING


def test_states_that_lack_the_heads_part_are_rejected(driver):
    plain = driver()
    plain.read(text(20))
    with pytest.raises(RejectedStateError):
        plain.memory.graft(1, plain.model_memory.cut(0, 0, 20))
    with pytest.raises(RejectedStateError):
        plain.memory.load_checkpoint(1, plain.model_memory.checkpoint(0))


def test_proposals_go_on_after_an_image(driver, kind, tmp_path):
    seeing = driver()
    seeing.read(text(10))
    with closing(Vision(projector_for(kind, tmp_path), seeing.context)) as vision:
        shown = vision.picture(picture(0))
        symbols = shown.symbols[shown.symbols < 0]
        vision.decode(0, 10, symbols)
    start = 10 + positions_in(symbols)
    seeing.heads.end_at(0, start)
    token = seeing.read(text(5, 1), start)
    right = 0
    for position in range(start + 5, start + 65):
        guess = seeing.propose([token])[0]
        token = seeing.read([token], position)
        right += guess.token == token
    assert right > 15


def server_has_heads():
    if not shutil.which("llama-server"):
        return False
    return "draft-mtp" in subprocess.run(["llama-server", "--help"], capture_output=True, text=True).stdout


@contextmanager
def llama_server(model, log):
    command = ["llama-server", "-m", model, "--port", "0", "-c", "2048", "-np", "1", "-t", "1", "-v"]
    command += ["--spec-type", "draft-mtp", "--spec-draft-n-max", str(PROPOSED), "--spec-draft-p-min", "0"]
    if heads_of(model) != model:
        command += ["--spec-draft-model", heads_of(model)]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            while not (address := re.search(r"listening on (\S+)\s", log.read_text(errors="replace"))):
                if server.poll() is not None:
                    said = log.read_text(errors="replace")
                    assert "unknown model architecture" in said, said[-2000:]
                    pytest.skip("the llama-server on the path is too old for this architecture")
                time.sleep(0.1)
            yield address[1]
        finally:
            server.terminate()


def test_llama_server_proposes_the_same(driver, model, tmp_path):
    if not server_has_heads():
        pytest.skip("needs a llama-server with --spec-type draft-mtp on the path")
    prompt, log = text(150), tmp_path / "server.log"
    with llama_server(model, log) as address:
        body = {"prompt": prompt, "n_predict": 60, "temperature": 0}
        # Some releases answer with an error once the reply is written, since it is not UTF-8. The log has it.
        with suppress(HTTPError):
            urllib.request.urlopen(f"{address}/completion", json.dumps(body).encode()).close()
    their_reply = [int(token) for token in re.findall(r"next token: +(\d+)", log.read_text(errors="replace"))]
    logged = re.findall(r"draft candidate +0, pos +\d+: +(\d+)", log.read_text(errors="replace"))
    reply, proposals = driver().write(prompt, 60 + PROPOSED)
    assert their_reply == reply[:60]
    # The server proposes again only after the tokens that it accepted.
    ours, index = [], 0
    while index < len(their_reply) - 2:
        proposal = tokens_of(proposals[index])
        ours += proposal
        index += 1
        while proposal and proposal.pop(0) == reply[index]:
            index += 1
    assert [int(token) for token in logged] == ours
