"""Images, through a model's projector."""

import ctypes
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from llama_cpp import llama_cpp as ll
from PIL import Image
from xxhash import xxh3_128_digest

from cache.memo import Memo
from cache.settings import MIB
from cache.symbols import Symbols, image_symbols, symbols_of
from engine.errors import ModelError
from engine.files import check_file, fingerprint
from engine.native import runtime
from engine.native.context import IMAGE_BATCH, Context

_MAX_SYMBOLS_BYTES = 8 * MIB  # of several hundred images


@dataclass(frozen=True, eq=False)
class Picture:
    """An image as a prompt shows it. The model can read it for as long as someone keeps this object."""

    image: bytes
    symbols: Symbols  # the model's tokens around the image, and its pieces
    pieces: dict[int, int]  # by its first symbol, each piece's index


class Vision:
    """The projector is loaded when the first image needs it, so that text chats give it no memory."""

    def __init__(self, path: Path, context: Context) -> None:
        self._path = path
        self._context = context
        self._fingerprint = fingerprint(path).encode()
        self._handle: Any = None
        self._layouts: Memo[bytes, tuple[Symbols, dict[int, int]]] = Memo(_MAX_SYMBOLS_BYTES)  # by digest
        self._in_use: WeakValueDictionary[int, Picture] = (
            WeakValueDictionary()
        )  # by each piece's first symbol
        self.encoded_pieces = 0

    @property
    def is_loaded(self) -> bool:
        return bool(self._handle)

    @cached_property
    def _mtmd(self) -> Any:
        from llama_cpp import mtmd_cpp  # a library of its own, which text never needs

        mtmd_cpp.mtmd_helper_log_set(runtime.log_callback, ctypes.c_void_p())
        return mtmd_cpp

    def picture(self, image: bytes) -> Picture:
        """Nothing is encoded yet."""
        digest = xxh3_128_digest(image)
        if (layout := self._layouts.get(digest)) is None:
            layout = self._lay_out(image, digest)
            self._layouts.put(digest, layout, layout[0].nbytes)
        picture = Picture(image, *layout)
        for first_symbol in picture.pieces:
            picture = self._in_use.setdefault(first_symbol, picture)
        return picture

    def forget(self) -> None:
        self._layouts.clear()

    def decode(self, sequence: int, position: int, symbols: Symbols) -> None:
        """Encode one piece of an image, and append it to the sequence."""
        picture = self._in_use[int(symbols[0])]
        index = picture.pieces[int(symbols[0])]
        with self._pieces(picture.image) as pieces, runtime.listening() as log:
            after = ctypes.byref(ll.llama_pos())
            where = (position, sequence, IMAGE_BATCH, False, after)
            if self._mtmd.mtmd_helper_eval_chunk_single(
                self._handle, self._context.handle, pieces[index], *where
            ):
                raise RuntimeError(f"The model failed while reading an image: {log.cause}")
        self.encoded_pieces += 1
        self._context.evaluated_tokens += len(symbols)

    def close(self) -> None:
        if self.is_loaded:
            self._mtmd.mtmd_free(self._handle)

    def _lay_out(self, image: bytes, digest: bytes) -> tuple[Symbols, dict[int, int]]:
        mtmd = self._mtmd
        parts = []
        indexes = {}
        with self._pieces(image) as pieces:
            for index, piece in enumerate(pieces):
                count = mtmd.mtmd_input_chunk_get_n_tokens(piece)
                if mtmd.mtmd_input_chunk_get_type(piece) == mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT:
                    tokens = mtmd.mtmd_input_chunk_get_tokens_text(piece, ctypes.byref(ctypes.c_size_t()))
                    parts.append(symbols_of(tokens[:count]))
                else:
                    identity = digest + self._fingerprint + str(index).encode()
                    parts.append(image_symbols(identity, count, mtmd.mtmd_input_chunk_get_n_pos(piece)))
                    indexes[int(parts[-1][0])] = index
        return np.concatenate(parts), indexes

    def _load(self) -> None:
        """On a card that can spare the room beside the model, and otherwise on the CPU."""
        needed_bytes = self._path.stat().st_size * 3 // 2  # its weights, and room to work
        cards = (
            zip(runtime.devices(), runtime.gpus(), strict=True) if self._context.placement.gpu_layers else ()
        )
        roomy = [device for device, gpu in cards if gpu.spare_bytes >= needed_bytes]
        params = self._mtmd.mtmd_context_params_default()
        params.n_threads = self._context.threads
        params.print_timings = params.warmup = False
        params.image_max_tokens = IMAGE_BATCH
        for device in (*roomy[:1], None):
            params.use_gpu = device is not None
            params.device = device
            with runtime.listening() as log:
                self._handle = self._mtmd.mtmd_init_from_file(
                    bytes(self._path), self._context.weights.handle, params
                )
            if self.is_loaded:
                return
        raise ModelError(
            f"The projector {self._path.name} does not work with this model: {log.cause} "
            "Under Models, choose another, or turn images off."
        )

    @contextmanager
    def _pieces(self, image: bytes) -> Iterator[list[Any]]:
        if not self.is_loaded:
            check_file(self._path)
            self._load()
        mtmd = self._mtmd
        pixels = Image.open(io.BytesIO(image)).convert("RGB")
        data = np.asarray(pixels)
        bitmap = mtmd.mtmd_bitmap_init(
            *pixels.size, ctypes.cast(data.ctypes.data, ctypes.POINTER(ctypes.c_uint8))
        )
        pieces = mtmd.mtmd_input_chunks_init()
        marker = mtmd.mtmd_default_marker()
        text = mtmd.mtmd_input_text(marker, len(marker), False, True)
        try:
            with runtime.listening() as log:
                bitmaps = (mtmd.mtmd_bitmap_p_ctypes * 1)(bitmap)
                if mtmd.mtmd_tokenize(self._handle, pieces, ctypes.byref(text), bitmaps, 1):
                    raise ModelError(f"The model cannot take this image: {log.cause}")
            yield [
                mtmd.mtmd_input_chunks_get(pieces, index)
                for index in range(mtmd.mtmd_input_chunks_size(pieces))
            ]
        finally:
            mtmd.mtmd_input_chunks_free(pieces)
            mtmd.mtmd_bitmap_free(bitmap)
