"""A GGUF file, loaded."""

import ctypes
import glob
import re
from collections.abc import Callable
from pathlib import Path

from llama_cpp import llama_cpp as ll
from xxhash import xxh3_128

from engine.errors import CancelledError, ModelError
from engine.native import library
from engine.native.vocab import Vocab

_SAMPLES, _SAMPLE_BYTES = 16, 2**16


class Weights:
    def __init__(
        self,
        path: Path,
        gpu_layers: int = -1,
        proceed: Callable[[float], bool] = lambda fraction: True,
        vocab_only: bool = False,
    ) -> None:
        """`proceed` is told the progress, and cancels the load by answering False."""
        check_file(path)
        library.start()
        library.recent_errors.clear()
        params = ll.llama_model_default_params()
        params.n_gpu_layers = gpu_layers
        params.vocab_only = vocab_only
        params.progress_callback = ll.llama_progress_callback(lambda fraction, _: proceed(fraction))
        handle = ll.llama_model_load_from_file(str(path).encode(), params)
        if handle is None and not proceed(0):
            raise CancelledError
        if handle is None:
            cause = next(iter(library.recent_errors), "llama.cpp gave no reason")
            raise ModelError(f"Could not load {path.name}: {cause.rpartition('error loading model: ')[2]}")
        self.path, self.handle = path, handle
        self.vocab = Vocab(handle)
        self.architecture = self.metadata("general.architecture")
        self.trained_context = ll.llama_model_n_ctx_train(handle)
        self.window = ll.llama_model_n_swa(handle)
        self.is_recurrent = ll.llama_model_is_recurrent(handle)
        self.is_hybrid = ll.llama_model_is_hybrid(handle)
        self.template = (ll.llama_model_chat_template(handle, None) or b"").decode()

    def metadata(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(256)
        ll.llama_model_meta_val_str(self.handle, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    @property
    def generates_text(self) -> bool:
        embeds = self.metadata(f"{self.architecture}.pooling_type") not in ("", "0")
        one_way = self.metadata(f"{self.architecture}.attention.causal") != "false"
        decoder_only = ll.llama_model_has_decoder(self.handle) and not ll.llama_model_has_encoder(self.handle)
        return decoder_only and one_way and not embeds and not ll.llama_model_is_diffusion(self.handle)

    def fingerprint(self) -> str:
        """Tells a replaced file from the old one, and survives a move, without reading gigabytes."""
        pattern = re.sub(r"-\d{5}(?=-of-\d{5}\.gguf$)", "-*", glob.escape(self.path.name))
        digest = xxh3_128()
        for part in sorted(self.path.parent.glob(pattern)):
            status = part.stat()
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
            with part.open("rb") as file:
                for index in range(_SAMPLES):
                    file.seek(status.st_size * index // _SAMPLES)
                    digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()

    def close(self) -> None:
        ll.llama_model_free(self.handle)


def check_file(path: Path) -> None:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ModelError(f"Could not open {path}: {error.strerror}.") from error
    if magic != b"GGUF":
        raise ModelError(f"{path.name} is {'not a GGUF file' if magic else 'empty'}.")
