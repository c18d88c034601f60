"""Finds a pretrained model's files, on the Hugging Face Hub or in a folder."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from meanmap.core.data.embeddings import Embedder
from meanmap.core.errors import InputError, quoted

# Weights, settings and vocabularies: no pickles and no code, and not the copies in subfolders.
PATTERNS, SUBFOLDERS = ["*.safetensors", "*.json", "*.txt", "*.model"], "*/*"
REVISION = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class ModelFiles:
    embedder: Embedder
    folder: Path

    @classmethod
    def of(cls, source: str) -> Self:
        """Return the files of a folder, or of `name` or `name@revision`, which it downloads."""
        name = name_of(source)
        try:
            if (folder := Path(name)).is_dir():
                return cls(Embedder(name, _digest(folder)), folder)
            return cls._from_hub(name, source[len(name) + 1 :] or None)
        except MemoryError:
            raise
        except Exception as error:  # of the disk, the network or the hub
            raise unavailable(name, error) from error

    @classmethod
    def at_hand(cls, embedder: Embedder) -> Self | None:
        """Return that revision of a hub's model if it has been downloaded, without a request."""
        if REVISION.fullmatch(embedder.revision) and not Path(embedder.name).is_dir():
            with suppress(OSError, ValueError):
                files = cls._from_hub(embedder.name, embedder.revision, local_files_only=True)
                return files if any(files.folder.glob("*.safetensors")) else None
        return None

    @classmethod
    def _from_hub(cls, name: str, revision: str | None, local_files_only: bool = False) -> Self:
        from huggingface_hub import snapshot_download

        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=PATTERNS,
            ignore_patterns=SUBFOLDERS,
            local_files_only=local_files_only,
        )
        return cls(Embedder(name, Path(folder).name), Path(folder))


def name_of(source: str) -> str:
    """Return a source without its revision."""
    return source if Path(source).is_dir() else re.sub(r"@[^/@]+$", "", source)


def unavailable(name: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:300].rstrip(".")
    detail = f"The embedding {quoted(name)} could not be loaded: {cause}."
    advice = "It must be a folder, or a name on the hub, of a model with weights in safetensors."
    return InputError("embedding_unavailable", f"{detail} {advice}")


def _digest(folder: Path) -> str:
    paths = sorted(path for pattern in PATTERNS for path in folder.glob(pattern))
    parts = [path.name + _of_file(path, path.stat().st_ctime_ns) for path in paths]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


@lru_cache(256)
def _of_file(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
