"""The vectors that a pretrained model made of images or texts, and which model it was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from meanmap.core.arrays import Floats


@dataclass(frozen=True)
class Embedder:
    name: str  # on the Hugging Face Hub, or a folder's path
    revision: str  # the hub's commit, or the SHA-256 of the folder's files

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}"


@dataclass(frozen=True)
class Embeddings:
    embedder: Embedder
    vectors: Mapping[str, Floats]  # by column, as rows × dimensions; NaN for an empty cell

    def __getitem__(self, rows: Any) -> "Embeddings":
        return Embeddings(self.embedder, {name: of[rows] for name, of in self.vectors.items()})

    @staticmethod
    def concat(parts: Sequence["Embeddings"]) -> "Embeddings":
        (embedder,), names = {part.embedder for part in parts}, parts[0].vectors
        vectors = {name: np.vstack([part.vectors[name] for part in parts]) for name in names}
        return Embeddings(embedder, vectors)
