"""Which pretrained model a fit or a version may use. Nothing else leads to a download.

A source is a model's name on the Hugging Face Hub, `name@revision`, or a folder. `allowed` lists
the sources that a server's operator chose, and is None in a user's own program.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from meanmap.core.data.embeddings import Embedder
from meanmap.core.data.schema import Schema
from meanmap.core.data.table import RowKind, Table
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.extras import require_embeddings
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.pretrained.files import ModelFiles, name_of

if TYPE_CHECKING:
    from meanmap.core.features.pretrained.network import Network

DEFAULT_FOR_IMAGES = "facebook/dinov2-small"

Allowed = Sequence[str] | None


def source_for(option: str | None, row_kind: RowKind, allowed: Allowed) -> str | None:
    """Return the source that the fit option `embedding` means, without loading it."""
    if option is None and row_kind != "image":
        return None
    if row_kind == "mail":
        raise InputError("invalid_options", "`embedding` is for images and texts, not for mail.")
    require_embeddings()
    if option is None:
        has_others_only = allowed and DEFAULT_FOR_IMAGES not in map(name_of, allowed)
        option = allowed[0] if allowed and has_others_only else DEFAULT_FOR_IMAGES
    return option if allowed is None else _among(option, allowed)


def embedded_columns(schema: Schema) -> list[str]:
    """Return the columns that a fit with an embedding embeds."""
    if not (names := schema.of_kind("image", "text")):
        detail = "`embedding` is for images and texts, and these rows have neither."
        advice = "Drop it, or give a column the kind `text` in `columns`."
        raise InputError("invalid_options", f"{detail} {advice}")
    return names


def check_usable(embedder: Embedder, allowed: Sequence[str]) -> None:
    """Raise an error if a server could not predict with this embedder, without loading it."""
    require_embeddings()
    _among(embedder.name, allowed)


def embedder_of(source: str) -> Embedder:
    """Return which model the source is now, downloading it if need be, without loading it."""
    require_embeddings()
    return ModelFiles.of(source).embedder


def for_fit(source: str) -> "Network":
    """Return the source's model as it is now, downloading it if need be."""
    require_embeddings()
    return _loaded(ModelFiles.of(source))


def for_version(embedder: Embedder, allowed: Allowed) -> "Network":
    """Return the very model that a version was fitted with, or refuse."""
    require_embeddings()
    # A server never fetches the revision that a file names, which could be a stranger's proposal.
    source = str(embedder) if allowed is None else _among(embedder.name, allowed)
    files = ModelFiles.at_hand(embedder) or ModelFiles.of(source)
    if files.embedder != embedder:
        raise InputError(
            "embedding_changed",
            f"This version was fitted with {quoted(embedder)}, but that model is now at revision "
            f"{files.embedder.revision}, whose vectors it cannot read. Fit again, restore the "
            "folder, or give the hub's model as name@revision in MEANMAP_EMBEDDINGS.",
        )
    return _loaded(files)


def embedded(table: Table, encoder: Encoder, allowed: Allowed, first_row: int = 1) -> Table:
    """Return new rows as the encoder takes them: with their embeddings, if it was fitted on any."""
    if encoder.embedder is None:
        return table
    checked, network = encoder.checked(table, first_row), for_version(encoder.embedder, allowed)
    embeddings = network.embed(checked, encoder.embedded_columns, first_row=first_row)
    return replace(table, embeddings=embeddings)


def counting(progress: Callable[[float, str], None], total: int) -> Callable[[int], None]:
    """Return what adds up the cells that are embedded, and reports them as a fit's first stage."""
    done = 0

    def add(count: int) -> None:
        nonlocal done
        done += count
        progress(0.0, f"embedding: {done:,} of {total:,}")

    return add


def _among(wanted: str, allowed: Sequence[str]) -> str:
    for source in allowed:
        if wanted in (source, name_of(source)):
            return source
    choices = f"Choose from {listed(allowed)}, or add it" if allowed else "Add it"
    detail = f"This server does not allow the embedding {quoted(wanted)}."
    raise InputError("embedding_not_allowed", f"{detail} {choices} to MEANMAP_EMBEDDINGS.")


def _loaded(files: ModelFiles) -> "Network":
    from meanmap.core.features.pretrained.network import Network  # PyTorch takes seconds to load

    return Network.load(files)
