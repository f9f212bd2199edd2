"""Finding models on disk, and downloading them from a stand-in hub."""

import json
import os
import shutil

import pytest

from engine.errors import CancelledError, ModelError
from engine.sources import hub
from engine.sources.discovery import find_models
from tests.addons import write_lora, write_projector
from tests.models import write_model

BIG = os.urandom(5 * 2**20)


def test_other_programs_models_are_found_in_place(tiny, home, tmp_path):
    def put(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(tiny(), path)

    own, added, ollama = tmp_path / "own", tmp_path / "added", home / ".ollama" / "models"
    write_projector(
        put(home / ".lmstudio/models/a/b/Studio-Q4_K_M.gguf").with_name("mmproj-F16.gguf"), "gemma3"
    )
    put(home / "hub/models--a--b/snapshots/1/Cached.GGUF")
    put(ollama / "blobs" / "sha256-1")
    layers = [{"mediaType": "application/vnd.ollama.image.model", "digest": "sha256:1"}]
    put(ollama / "manifests/registry/library/llama/8b").write_text(json.dumps({"layers": layers}))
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
