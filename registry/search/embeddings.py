"""The embeddings extra: a small ONNX model that finds a tool by what it means."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from reach_core.jsontext import well_formed
from registry.search.entries import Entry
from registry.search.terms import IDEOGRAPH

logger = logging.getLogger(__name__)

# Smallest first.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER = "tokenizer.json"
MOST_TOKENS = 128
# English models know about 30,000 tokens, and those for many languages over 100,000.
LEAST_MULTILINGUAL_VOCABULARY = 100_000
LETTERS_TO_AN_IDEOGRAPH = 3
# The first search of new tools waits this long for their vectors. Later ones go on without.
PATIENCE_SECONDS = 2
RETRY_SECONDS = 300


class Likeness(NamedTuple):
    cosines: NDArray[np.float64]
    # How much of the text is in a language that the model reads, from 0 to 1.
    understood: float


class Model:
    """Loads on first use, from a folder or else from the Hugging Face hub."""

    def __init__(self, name: str) -> None:
        self.name = name
        # One catalogue is embedded at a time, so the work takes at most one core from calls.
        self.turn = threading.Lock()

    def embed(self, text: str) -> NDArray[np.float32]:
        from tokenizers import Truncation

        readable = well_formed(text if self._is_multilingual else IDEOGRAPH.sub(" ", text))
        encoded = self._tokenizer.encode(readable, padding=None, truncation=Truncation(MOST_TOKENS))
        ids = np.array([encoded.ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        [output] = self._session.run(None, inputs)[0]
        vector: NDArray[np.float32] = np.atleast_2d(output).mean(axis=0)
        return vector / (np.linalg.norm(vector) or 1)

    def understood(self, text: str) -> float:
        unread = 0 if self._is_multilingual else len(IDEOGRAPH.findall(text))
        letters = sum(map(str.isalpha, text)) - unread
        return letters / ((letters + unread * LETTERS_TO_AN_IDEOGRAPH) or 1)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(self._file(TOKENIZER)).compile()

    @cached_property
    def _is_multilingual(self) -> bool:
        return bool(self._tokenizer.get_vocab_size() >= LEAST_MULTILINGUAL_VOCABULARY)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
        weights = str(self._file(*WEIGHTS))
        return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def _file(self, *names: str) -> Path:
        folder = Path(self.name).expanduser()
        for name in names:
            with suppress(FileNotFoundError):
                return (folder / name).resolve(True) if folder.is_dir() else self._download(name)
        raise FileNotFoundError(f"{self.name} has no {' or '.join(names)}.")

    def _download(self, name: str) -> Path:
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name))
        except errors.EntryNotFoundError as missing:
            raise FileNotFoundError(name) from missing


class Meanings:
    """The vectors of one catalogue. They are made in the background, and only for new entries."""

    def __init__(self, entries: Sequence[Entry], model: Model) -> None:
        self._entries, self._model = entries, model
        self._vectors: NDArray[np.float32] | None = None
        self._retry_at = float("inf")
        self.prepare(PATIENCE_SECONDS)

    def prepare(self, wait: float | None) -> None:
        self._retry_at = float("inf")
        work = threading.Thread(target=self._embed_entries, name="embeddings", daemon=True)
        work.start()
        work.join(wait)

    def likeness(self, text: str) -> Likeness | None:
        """None until the vectors are there."""
        if time.monotonic() > self._retry_at:
            self.prepare(0)
        understood = 0 if self._vectors is None else self._model.understood(text)
        if self._vectors is None or not understood:
            return None
        # einsum, since BLAS would start a thread on every core for this small product.
        cosines = np.einsum("ij,j->i", self._vectors, self._model.embed(text))
        return Likeness(cosines.astype(np.float64), understood)

    def _embed_entries(self) -> None:
        try:
            with self._model.turn:
                for entry in self._entries:
                    if entry.vector is None:
                        entry.vector = self._model.embed(entry.gist).astype(np.float16)
            self._vectors = np.array([entry.vector for entry in self._entries], np.float32)
        except Exception as error:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            advice = " Install the embeddings extra." if isinstance(error, ImportError) else ""
            logger.error(
                "Search goes by words alone: REACH_SEARCH_MODEL failed: %s%s", error, advice
            )


@cache
def configured_model() -> Model | None:
    return Model(settings.REACH_SEARCH_MODEL) if settings.REACH_SEARCH_MODEL else None
