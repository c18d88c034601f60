"""Runs a pretrained model over images or texts. Only this module loads PyTorch and Transformers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from meanmap.core.arrays import Floats
from meanmap.core.data import cells, images
from meanmap.core.data.embeddings import Embedder, Embeddings
from meanmap.core.data.table import FILE_NAME, Table
from meanmap.core.errors import InputError, quoted
from meanmap.core.features.pretrained.files import ModelFiles, unavailable

IMAGE_BATCH, TEXT_BATCH = 8, 32
MAX_TOKENS = 256
MAX_CHARACTERS = 16 * MAX_TOKENS  # more than so many tokens take
MAX_LOADED = 4

transformers.logging.disable_progress_bar()


@dataclass(frozen=True)
class Network:
    """How it makes one vector of a model's outputs is part of the model format."""

    embedder: Embedder
    model: Any
    preprocess: Any
    _turn: Lock = field(default_factory=Lock)  # a tokenizer is not safe to share between threads

    @staticmethod
    @lru_cache(MAX_LOADED)
    def load(files: ModelFiles) -> "Network":
        safely = {"local_files_only": True, "trust_remote_code": False}
        try:
            model = AutoModel.from_pretrained(
                files.folder, use_safetensors=True, dtype=torch.float32, **safely
            ).get_encoder("image")  # of a model for both, such as CLIP; any other stays whole
            if model.main_input_name == "pixel_values":
                preprocess = AutoImageProcessor.from_pretrained(
                    files.folder, backend="pil", **safely
                )
            else:
                preprocess = AutoTokenizer.from_pretrained(files.folder, **safely)
        except MemoryError:
            raise
        except Exception as error:
            raise unavailable(files.embedder.name, error) from error
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        return Network(files.embedder, model.to(device), preprocess)

    @property
    def takes_images(self) -> bool:
        return bool(self.model.main_input_name == "pixel_values")

    def embed(
        self,
        table: Table,
        names: Sequence[str],
        progress: Callable[[int], None] = lambda count: None,
        first_row: int = 1,
    ) -> Embeddings:
        """Return these columns' embeddings. `progress` gets each batch's count of cells."""
        if self.takes_images != (table.kind == "image"):
            takes, given = ("images", "texts") if self.takes_images else ("texts", "images")
            detail = f"The embedding {quoted(self.embedder.name)} is for {takes}, not {given}."
            raise InputError("wrong_embedding", f"{detail} Name another in `embedding`.")
        files = table.columns.get(FILE_NAME, [None] * len(table))

        def subject(row: int) -> str:
            return images.called(files[row], first_row + row)

        vectors = {
            name: self._of_column(cells.as_list(table.columns[name]), progress, subject)
            for name in names
        }
        return Embeddings(self.embedder, vectors)

    def _of_column(
        self, column: Sequence[Any], progress: Callable[[int], None], subject: Callable[[int], str]
    ) -> Floats:
        rows_of: dict[Any, list[int]] = {}  # so that copies are embedded once, and stay equal
        for row, cell in enumerate(column if self.takes_images else map(_text, column)):
            rows_of.setdefault(cell, []).append(row)
        # Texts of like length need the least padding.
        distinct = list(rows_of) if self.takes_images else sorted(rows_of, key=len)
        size, vectors = IMAGE_BATCH if self.takes_images else TEXT_BATCH, []
        for start in range(0, len(distinct), size):
            batch = distinct[start : start + size]
            with self._turn, torch.inference_mode():
                if self.takes_images:
                    subjects = (subject(rows_of[data][0]) for data in batch)
                    found = self._of_images(list(map(images.decode, batch, subjects)))
                else:
                    found = self._of_texts(batch)
                vectors.append(found.cpu().numpy())
            progress(sum(len(rows_of[cell]) for cell in batch))
        matrix = np.empty((len(column), vectors[0].shape[1]), np.float32)
        for cell, vector in zip(distinct, np.vstack(vectors), strict=True):
            matrix[rows_of[cell]] = vector if cell else np.nan
        return matrix

    def _of_images(self, batch: list[Any]) -> torch.Tensor:
        inputs = self.preprocess(images=batch, return_tensors="pt").to(self.model.device)
        states: torch.Tensor = self.model(**inputs).last_hidden_state
        if states.ndim == 4:  # a convolutional network's channels × height × width
            return states.mean(dim=(2, 3))
        return states[:, 0]

    def _of_texts(self, batch: list[str]) -> torch.Tensor:
        length = min(self.preprocess.model_max_length, MAX_TOKENS)
        inputs = self.preprocess(
            batch, padding=True, truncation=True, max_length=length, return_tensors="pt"
        ).to(self.model.device)
        states, mask = self.model(**inputs).last_hidden_state, inputs["attention_mask"][..., None]
        return torch.nn.functional.normalize((states * mask).sum(dim=1))


def _text(cell: cells.Cell) -> str:
    if not isinstance(cell, str):
        return cells.category(cell)
    return cell[:MAX_CHARACTERS].encode(errors="replace").decode().strip()
