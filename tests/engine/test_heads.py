"""The prediction heads' driver, beside a bare model that is driven by hand."""

import ctypes
import json
import re
import shutil
import subprocess
import time
import urllib.request
from contextlib import ExitStack, closing, contextmanager
from functools import cache

import numpy as np
import pytest
from llama_cpp import llama_cpp as ll

from cache.symbols import positions_in
from engine.chat import ModelOptions, Placement
from engine.loading.heads import heads_of
from engine.native.context import Context
from engine.native.heads import Heads, Question, Run
from engine.native.heads_context import HeadsContext
from engine.native.memory import Sequences, SpanMemory
from engine.native.vision import Vision
from engine.native.weights import Weights
from tests.addons import picture, write_projector
from tests.heads import KINDS, write_with_heads

# A wrong row or a missing cell moves the heads' own rows by ten times as much.
ROUNDING = 0.01
PROPOSED = 3


class Driver:
    """Sequence 0 can be saved and rewound. Sequence 1 is the scratch one."""

    def __init__(self, path, resources):
        placement = Placement(2048, 0, takes_images=True)
        file = heads_of(path)
        weights = resources.enter_context(closing(Weights(path, placement, with_heads=file == path)))
        create = ll.llama_init_from_model

        def widened(model, params):
            params.n_seq_max = 5
            params.n_outputs_max = 32
            return create(model, params)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ll, "llama_init_from_model", widened)
            self.context = resources.enter_context(
                closing(Context(weights, ModelOptions(threads=1), placement))
            )
        self.memory = SpanMemory(self.context)
        if file != path:
            weights = resources.enter_context(closing(Weights(file, placement, with_heads=True)))
        self.heads = Heads(resources.enter_context(closing(HeadsContext(weights, self.context))))
        self.batch = ll.llama_batch_ext_init(self.context.handle)
        resources.callback(ll.llama_batch_ext_free, self.batch)

    def decode(self, *runs):
        """The likeliest token after each one that has logits."""
        ll.llama_batch_ext_clear(self.batch)
        outputs = []
        for run in runs:
            for offset, token in enumerate(run.tokens):
                index = ll.llama_batch_ext_add_token(self.batch, run.sequence, token)
                ll.llama_batch_ext_set_pos(
                    self.batch, index, ctypes.pointer(ll.llama_pos(run.position + offset))
                )
                if offset >= len(run.tokens) - run.outputs:
                    ll.llama_batch_ext_set_output_logits(self.batch, index, True)
                    outputs.append(index)
        assert ll.llama_process(self.context.handle, ll.LLAMA_PROCESS_TYPE_DECODE, self.batch) == 0
        self.heads.follow(runs)
        size = (self.context.weights.vocab.size,)
        rows = [ll.llama_get_logits_ith(self.context.handle, index) for index in outputs]
        return [int(np.ctypeslib.as_array(row, size).argmax()) for row in rows]

    def read(self, tokens, position=0, sequence=0):
        return self.decode(Run(sequence, position, tokens, 1))[0]

    def propose(self, position, token=50, sequence=0, count=PROPOSED):
        return self.heads.propose([Question(sequence, position, token, count)])[sequence]

    def fork(self, source, target):
        Sequences(self.context).copy(source, target)
        self.heads.fork(source, target)

    def checkpoint(self, position):
        return self.memory.checkpoint(), self.heads.row_before(0, position).copy()

    def return_to(self, position, checkpoint):
        self.memory.truncate(position)
        self.memory.load_checkpoint(checkpoint[0])
        self.heads.carry(0, position, checkpoint[1])

    def write(self, prompt, count):
        """The greedy reply, and what was proposed before each of its tokens was decoded."""
        reply, proposals = [self.read(prompt)], []
        for position in range(len(prompt), len(prompt) + count):
            proposals.append(self.propose(position, reply[-1]))
            reply.append(self.read(reply[-1:], position))
        return reply, proposals


@pytest.fixture(scope="module")
def with_heads(tmp_path_factory):
    return cache(lambda kind: write_with_heads(tmp_path_factory.mktemp(kind) / "model.gguf", kind))


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def driver(with_heads, kind):
    with ExitStack() as resources:
        yield lambda: Driver(with_heads(kind), resources)


def text(count, seed=0):
    return np.random.default_rng(seed).integers(5, 300, count).tolist()


def tokens_of(guesses):
    return [guess.token for guess in guesses]


def distance(first, second):
    return max(np.abs(one.row - other.row).max() for one, other in zip(first, second, strict=True))


def after_reading(driver, tokens):
    alone = driver()
    alone.read(tokens)
    return alone.propose(len(tokens))


def test_some_proposals_are_right_and_some_are_not(driver):
    reply, proposals = driver().write(text(40), 100)
    right = sum(guesses[0].token == token for guesses, token in zip(proposals, reply[1:], strict=True))
    assert 25 < right < 95
    assert len(set(reply)) > 10


def test_a_wrong_row_shows(driver):
    wrong, tokens = driver(), text(40)
    wrong.read(tokens[:-1])
    stale = wrong.heads.row_before(0, 39)
    wrong.read(tokens[-1:], 39)
    wrong.heads.carry(0, 40, stale)
    assert distance(wrong.propose(40), after_reading(driver, tokens)) > 10 * ROUNDING


def test_proposals_do_not_depend_on_batches_or_on_earlier_proposals(driver):
    sliced, tokens = driver(), text(400)
    sliced.decode(Run(0, 0, tokens[:150], 0))
    sliced.read(tokens[150:390], 150)
    for position in range(390, 400):
        sliced.propose(position)
        sliced.read(tokens[position : position + 1], position)
    assert distance(sliced.propose(400), after_reading(driver, tokens)) < ROUNDING


def test_several_sequences_share_batches_and_proposals(driver):
    together = driver()
    texts = {0: text(60, 0), 2: text(200, 1), 3: text(35, 2)}
    together.decode(Run(2, 0, texts[2][:30], 0), Run(0, 0, texts[0][:59], 1))
    together.decode(Run(3, 0, texts[3], 4), Run(0, 59, texts[0][59:], 1), Run(2, 30, texts[2][30:], 1))
    counts = {0: 1, 2: 3, 3: 2}
    proposals = together.heads.propose([Question(each, len(texts[each]), 50, counts[each]) for each in texts])
    for sequence, tokens in texts.items():
        assert distance(proposals[sequence], after_reading(driver, tokens)[: counts[sequence]]) < ROUNDING


def test_forks_go_their_own_ways(driver):
    forked, shared = driver(), text(50)
    forked.read(text(20, 9), sequence=3)
    Sequences(forked.context).remove(3)
    forked.read(shared)
    forked.fork(0, 3)
    assert distance(forked.propose(50, sequence=3), after_reading(driver, shared)) < ROUNDING
    ends = {0: text(3, 1), 3: text(5, 2)}
    forked.decode(*(Run(sequence, 50, end, 1) for sequence, end in ends.items()))
    for sequence, end in ends.items():
        proposal = forked.propose(50 + len(end), sequence=sequence)
        assert distance(proposal, after_reading(driver, shared + end)) < ROUNDING


@pytest.mark.parametrize("kept", [1, 2, 4])
def test_rejected_tokens_leave_no_trace(driver, kind, kept):
    rewound, tokens = driver(), text(44)
    rewound.read(tokens[:40])
    rewound.decode(Run(0, 40, tokens[40:], 4))
    if kind == "assistant":  # the others' guesses do not depend on the model's memory
        rewound.memory.truncate(40 + kept)
    rewound.heads.truncate(0, 40 + kept)
    assert distance(rewound.propose(40 + kept), after_reading(driver, tokens[: 40 + kept])) < ROUNDING


def test_a_return_to_a_checkpoint(driver):
    rewound, tokens = driver(), text(40)
    rewound.read(tokens)
    checkpoint = rewound.checkpoint(40)
    rewound.read(text(300, 1), 40)
    rewound.propose(340)
    rewound.return_to(40, checkpoint)
    assert distance(rewound.propose(40), after_reading(driver, tokens)) < ROUNDING


def test_a_cleared_sequence_starts_anew(driver):
    reused, tokens = driver(), text(20)
    reused.write(text(200, 1), 2)
    reused.memory.clear()
    reused.heads.truncate(0, 0)
    reused.read(tokens)
    assert distance(reused.propose(20), after_reading(driver, tokens)) < ROUNDING


@pytest.mark.parametrize("grafts_cells", [True, False])
def test_spans_and_the_carried_row_restore_the_proposals(driver, kind, grafts_cells):
    parked, restored, tokens = driver(), driver(), text(300)
    parked.read(tokens)
    for start, end in [(0, 256), (256, 300)]:
        restored.memory.graft(parked.memory.cut(start, end))
        if grafts_cells:
            restored.heads.graft(0, parked.heads.cut(0, start, end))
    restored.return_to(300, parked.checkpoint(300))
    gap = distance(restored.propose(300), after_reading(driver, tokens))
    assert gap < ROUNDING if grafts_cells or kind == "assistant" else gap > 10 * ROUNDING


def test_proposals_go_on_after_an_image(driver, kind, tmp_path):
    seeing = driver()
    projector = write_projector(
        tmp_path / "mmproj.gguf", "gemma3" if kind == "assistant" else "qwen2vl_merger"
    )
    seeing.read(text(10))
    with closing(Vision(projector, seeing.context)) as vision:
        shown = vision.picture(picture(0))
        symbols = shown.symbols[shown.symbols < 0]
        vision.evaluate(symbols, 10)
    start = 10 + positions_in(symbols)
    token, right = seeing.read(text(5, 1), start), 0
    for position in range(start + 5, start + 65):
        guess = seeing.propose(position, token)[0]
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
                assert server.poll() is None, log.read_text(errors="replace")[-2000:]
                time.sleep(0.1)
            yield address[1]
        finally:
            server.terminate()


def test_llama_server_proposes_the_same(driver, with_heads, kind, tmp_path):
    if not server_has_heads():
        pytest.skip("needs a llama-server with --spec-type draft-mtp on the path")
    prompt, log = text(150), tmp_path / "server.log"
    with llama_server(with_heads(kind), log) as address:
        body = {"prompt": prompt, "n_predict": 60, "temperature": 0, "return_tokens": True}
        with urllib.request.urlopen(f"{address}/completion", json.dumps(body).encode()) as response:
            their_reply = json.load(response)["tokens"]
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
