"""Runs a pretrained model over images or texts. Only this module loads PyTorch and Transformers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from meanmap.core.arrays import Floats
from meanmap.core.data import cells, images
from meanmap.core.data.embeddings import Embedder, Embeddings
from meanmap.core.data.table import FILE_NAME, Table
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.features.pretrained.files import ModelFiles, unavailable

IMAGE_BATCH, TEXT_BATCH = 8, 32
MAX_TOKENS = 256
MAX_CHARACTERS = 16 * MAX_TOKENS  # more than so many tokens take
MAX_LOADED = 4
SAFELY = {"local_files_only": True, "trust_remote_code": False}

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
        """Return the model, once it has shown that it can embed something."""
        try:
            model = _model_in(files.folder)
            if takes_images := model.main_input_name == "pixel_values":
                # By Pillow, so that installing torchvision changes no vector.
                prepare = AutoImageProcessor.from_pretrained(files.folder, backend="pil", **SAFELY)
            else:
                prepare = AutoTokenizer.from_pretrained(files.folder, **SAFELY)
            network = Network(files.embedder, model, prepare)
            network._of_batch([Image.new("RGB", (64, 64)) if takes_images else "a"])
        except MemoryError:
            raise
        except Exception as error:
            raise unavailable(files.embedder.name, error) from error
        return network

    @property
    def takes_images(self) -> bool:
        return bool(self.model.main_input_name == "pixel_values")

    @cached_property
    def _has_class_token(self) -> bool:
        names = self.model.state_dict()
        return any(name.endswith(("cls_token", "class_embedding")) for name in names)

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
            batch = inputs = distinct[start : start + size]
            if self.takes_images:
                inputs = [images.decode(data, subject(rows_of[data][0])) for data in batch]
            vectors.append(self._of_batch(inputs))
            progress(sum(len(rows_of[cell]) for cell in batch))
        matrix = np.empty((len(column), vectors[0].shape[1]), np.float32)
        for cell, vector in zip(distinct, np.vstack(vectors), strict=True):
            matrix[rows_of[cell]] = vector if cell else np.nan
        return matrix

    def _of_batch(self, batch: list[Any]) -> Any:
        with self._turn, torch.inference_mode():
            return (self._of_images if self.takes_images else self._of_texts)(batch).cpu().numpy()

    def _of_images(self, batch: list[Any]) -> torch.Tensor:
        inputs = self.preprocess(images=batch, return_tensors="pt").to(self.model.device)
        states: torch.Tensor = self.model(**inputs).last_hidden_state
        if states.ndim == 4:  # a convolutional network's channels × height × width
            return states.mean(dim=(2, 3))
        return states[:, 0] if self._has_class_token else states.mean(dim=1)

    def _of_texts(self, batch: list[str]) -> torch.Tensor:
        length = min(self.preprocess.model_max_length, MAX_TOKENS)
        inputs = self.preprocess(
            batch, padding=True, truncation=True, max_length=length, return_tensors="pt"
        ).to(self.model.device)
        states, mask = self.model(**inputs).last_hidden_state, inputs["attention_mask"][..., None]
        return torch.nn.functional.normalize((states * mask).sum(dim=1))


def _model_in(folder: Path) -> Any:
    # Its settings could otherwise name an implementation of attention that is code on the hub.
    options = {"attn_implementation": None, "use_safetensors": True, "dtype": torch.float32}
    model, loading = AutoModel.from_pretrained(
        folder, output_loading_info=True, **options, **SAFELY
    )
    # Those would be drawn at random, anew in each process. A pooler's output is not used.
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise ValueError(f"it lacks the weights {listed(missing, 3)}")
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    return model.get_encoder("image").to(device)  # part of a model like CLIP, or else the whole


def _text(cell: cells.Cell) -> str:
    if not isinstance(cell, str):
        return cells.category(cell)
    return cell[:MAX_CHARACTERS].encode(errors="replace").decode().strip()
