"""Finding models on disk, and downloading them from a stand-in hub."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from engine.errors import CancelledError, ModelError
from engine.sources import hub
from engine.sources.discovery import find_models
from tests.addons import put_in_ollama, write_lora, write_projector
from tests.heads import KINDS, heads_file, write_with_heads
from tests.models import write_model
from tests.shapes import TINY

BIG = os.urandom(5 * 2**20)


def test_other_programs_models_are_found_in_place(tiny, home, tmp_path):
    def put(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(tiny(), path)

    own, added = tmp_path / "own", tmp_path / "added"
    write_projector(
        put(home / ".lmstudio/models/a/b/Studio-Q4_K_M.gguf").with_name("mmproj-F16.gguf"), "gemma3"
    )
    put(home / "hub/models--a--b/snapshots/1/Cached.GGUF")
    put(put_in_ollama(home, "llama"))
    put(own / "broken.gguf").write_bytes(b"GGUF")
    write_lora(own / "lora.gguf")
    added.mkdir()
    write_model(added / "Split.gguf", "attention", split_max_tensors=15)
    found = find_models(own, [str(added), str(added)])
    assert [(model.name, model.source, bool(model.projector)) for model in found] == [
        ("Cached", "Hugging Face cache", False),
        ("llama:8b", "Ollama", False),
        ("Split", "added", False),
        ("Studio-Q4_K_M", "LM Studio", True),
    ]
    assert (found[3].quantization, found[3].context_tokens) == ("Q4_K_M", 131_072)
    assert found[2].bytes == sum(part.stat().st_size for part in added.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="making a link takes a privilege")
def test_linked_folders_are_searched_once(tiny, home, tmp_path):
    own, drive = tmp_path / "own", tmp_path / "drive"
    for folder in (own, drive):
        folder.mkdir()
    shutil.copy(tiny(), drive / "Linked.gguf")
    shutil.copy(tiny(), drive / "mtp-Linked.gguf")
    for link, target in (
        (own / "drive", drive),
        (own / "again", drive),
        (drive / "back", own),
        (drive / "on", own),
    ):
        link.symlink_to(target)
    assert [model.name for model in find_models(own, [])] == ["Linked"]


@pytest.mark.parametrize("kind", KINDS)
def test_heads_are_paired_with_their_model_and_are_no_model_themselves(kind, home, tmp_path):
    model = write_with_heads(tmp_path / "m-9B-Q4_K_M.gguf", kind)
    heads = model
    if heads_file(model).exists():
        heads = heads_file(model).rename(tmp_path / "mtp-m-9B-Q8_0.gguf")
        shutil.copy(heads, tmp_path / "m-9B-assistant.gguf")
    assert [(found.path, found.heads) for found in find_models(tmp_path, [])] == [(str(model), str(heads))]


@pytest.mark.parametrize("kind", ["beside", "assistant"])
def test_heads_that_do_not_belong_to_a_model_are_not_paired(kind, home, tmp_path):
    own = tmp_path / "own"
    own.mkdir()
    model = write_with_heads(own / "m-9B.gguf", kind)
    whole = heads_file(model).read_bytes()
    heads_file(model).rename(own / "mtp-m-27B.gguf")
    other_kind = "assistant" if kind == "beside" else "beside"
    strangers = [
        heads_file(write_with_heads(tmp_path / "other.gguf", each_kind, shape)).read_bytes()
        for each_kind, shape in [
            (kind, replace(TINY, width=128)),
            (kind, replace(TINY, vocabulary=999)),
            (other_kind, TINY),
        ]
    ]
    for content in [*strangers, whole[:-999], b"", whole]:
        heads_file(model).write_bytes(content)
        assert [bool(found.heads) for found in find_models(own, [])] == [content is whole]


def test_an_ollama_file_that_cannot_be_used_says_why(home, tmp_path):
    def with_vision_inside(writer):
        writer.add_tensor("v.patch_embd.weight", np.zeros(8, np.float32))

    def without_template(writer):
        del writer.kv_data[0]["tokenizer.chat_template"]

    for name, describe in {"merged": with_vision_inside, "bare": without_template, "plain": None}.items():
        write_model(put_in_ollama(home, name), "window", describe=describe)
    found = find_models(tmp_path, [str(home / ".ollama/models/blobs/sha256-merged")])
    assert [(model.name, model.flaw and (model.flaw.summary, model.flaw.can_load)) for model in found] == [
        ("bare:8b", ("no chat template", True)),
        ("merged:8b", ("only Ollama loads it", False)),
        ("plain:8b", None),
    ]


def test_draft_heads_and_importance_matrices_are_not_offered(stand_in_hub):
    whole = ["m-Q4_K_M.gguf", "m-MTP-Q4_K_M.gguf", "m-IQ4_XS-imatrix.gguf"]
    heads = [
        "mtp-m-Q8_0.gguf",
        "heads/eagle3-m.gguf",
        "dflash-m.gguf",
        "dspark-m-BF16.gguf",
        "imatrix_v2.gguf",
    ]
    small = ["m-Q8_0-MTP.gguf", "m.imatrix.gguf"]
    stand_in_hub("a/b", dict.fromkeys(whole + heads, b"1234567890") | dict.fromkeys(small, b"1"))
    assert {offer.files[0] for offer in hub.offers("a/b")} == set(whole)


def test_each_model_of_a_repository_gets_its_own_projector(stand_in_hub):
    names = ["s-2B-Q8_0.gguf", "mmproj-s-2B-f16.gguf", "s-7B-Q8_0.gguf", "mmproj-s-7B-f16.gguf"]
    stand_in_hub("a/b", dict.fromkeys(names, b"1"))
    assert [name for offer in hub.offers("a/b") for name in offer.files] == names


def test_each_model_of_a_repository_comes_with_the_smallest_of_its_own_heads(stand_in_hub):
    models = {"s-2B-Q8_0.gguf": 20, "s-7B-Q8_0.gguf": 30, "s-9B-Q8_0.gguf": 40}
    heads = {"mtp-s-2B-BF16.gguf": 4, "mtp-s-2B-Q8_0.gguf": 2, "MTP/mtp-s-7B.gguf": 3}
    stand_in_hub("a/b", {name: bytes(size) for name, size in (models | heads).items()})
    assert [(offer.files, offer.bytes) for offer in hub.offers("a/b")] == [
        (("s-2B-Q8_0.gguf", "mtp-s-2B-Q8_0.gguf"), 22),
        (("s-7B-Q8_0.gguf", "MTP/mtp-s-7B.gguf"), 33),
        (("s-9B-Q8_0.gguf",), 40),
    ]


@pytest.mark.parametrize(
    "text", ["a/b.c", " https://huggingface.co/a/b.c/blob/main/x.gguf?y ", "hf.co/a/b.c:Q4_K_M"]
)
def test_a_repository_by_name_or_link(text):
    assert (hub.repository_in(text), hub.repository_in("qwen 9b")) == ("a/b.c", None)


def test_each_quantization_is_an_offer_with_its_parts_and_projector(stand_in_hub):
    names = [
        "Q8/m-Q8_0-00001-of-00002.gguf",
        "Q8/m-Q8_0-00002-of-00002.gguf",
        "m-Q4_K_M.gguf",
        "mmproj-F16.gguf",
    ]
    stand_in_hub("a/b", dict.fromkeys([*names, "mmproj-F32.gguf", "README.md"], b"12345"))
    assert hub.search("b") == ["a/b"]
    assert [(offer.name, offer.files, offer.bytes) for offer in hub.offers("a/b")] == [
        ("m-Q4_K_M", tuple(names[2:]), 10),
        ("m-Q8_0", (*names[:2], names[3]), 15),
    ]
    with pytest.raises(ModelError, match="gone/model is not on Hugging Face, or no longer"):
        hub.offers("gone/model")


def test_a_stopped_download_resumes(stand_in_hub, tmp_path):
    requests = stand_in_hub("a/b", {"m.gguf": BIG})
    with pytest.raises(CancelledError):
        hub.download("a/b", ["m.gguf"], tmp_path, lambda fraction: fraction < 0.4)
    assert not (tmp_path / "m.gguf").exists()
    hub.download("a/b", ["m.gguf"], tmp_path, lambda fraction: True)
    assert [extent for _, extent in requests] == ["bytes=0-", f"bytes={2 * 2**20}-"]
    assert [file.read_bytes() == BIG for file in tmp_path.iterdir()] == [True]


def test_a_damaged_download_is_not_kept(stand_in_hub, tmp_path):
    stand_in_hub("a/b", {"m.gguf": BIG})
    with pytest.raises(CancelledError):
        hub.download("a/b", ["m.gguf"], tmp_path, lambda fraction: False)
    next(tmp_path.iterdir()).write_bytes(b"other bytes")
    with pytest.raises(ModelError, match="arrived damaged"):
        hub.download("a/b", ["m.gguf"], tmp_path, lambda fraction: True)
    assert list(tmp_path.iterdir()) == []


def test_too_little_space_is_told_before_the_download(stand_in_hub, tmp_path, monkeypatch):
    requests = stand_in_hub("a/b", {"m.gguf": BIG})
    usage = shutil.disk_usage(tmp_path)._replace(free=2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(ModelError, match=r"needs 5\.0 MiB, and .* has 1\.0 MiB free"):
        hub.download("a/b", ["m.gguf"], tmp_path, lambda fraction: True)
    assert requests == []
