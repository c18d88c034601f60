"""Each version's window of recent traffic: a few summaries, and the report on their sum."""

import io
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import reduce

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from meanmap.app.store.tables import DriftWindow, Model, Version, now
from meanmap.core.arrays import Floats
from meanmap.core.model.drift import WINDOW_ROWS, Drift

# A version that was replaced must not raise alarms for ever with its last window.
IDLE_AFTER = timedelta(minutes=15)


@dataclass(frozen=True)
class Summary:
    """The sums of `Model.summarize` over some rows, and the Unix times of the first and last."""

    sums: Floats
    first_at: float
    last_at: float

    @property
    def row_count(self) -> int:
        return int(self.sums[0])

    def merged(self, other: "Summary") -> "Summary":
        times = min(self.first_at, other.first_at), max(self.last_at, other.last_at)
        return Summary(self.sums + other.sums, *times)


def newest(summaries: Iterable[Summary]) -> list[Summary]:
    """Return as few of the latest as make up a window, oldest first."""
    kept = sorted(summaries, key=lambda summary: summary.last_at)
    while sum(summary.row_count for summary in kept[1:]) >= WINDOW_ROWS:
        del kept[0]
    return kept


def add(
    session: Session,
    version_id: uuid.UUID,
    summaries: Sequence[Summary],
    report_on: Callable[[Floats], Drift],
) -> None:
    """Move the window on, unless the version is gone. Processes take turns by the version's row."""
    turn = sa.select(Version.id).where(Version.id == version_id).with_for_update(key_share=True)
    if session.scalar(turn) is None:
        return
    stored = session.scalar(sa.select(DriftWindow.summaries).filter_by(version_id=version_id))
    # Another release may sum other things.
    alike = [old for old in _unpacked(stored) if len(old.sums) == len(summaries[0].sums)]
    total = reduce(Summary.merged, kept := newest([*alike, *summaries]))
    values = {
        "summaries": _packed(kept),
        "report": asdict(report_on(total.sums)),
        "first_at": datetime.fromtimestamp(total.first_at, UTC),
        "last_at": datetime.fromtimestamp(total.last_at, UTC),
    }
    if stored is None:
        session.execute(sa.insert(DriftWindow).values(version_id=version_id, **values))
    else:
        session.execute(sa.update(DriftWindow).filter_by(version_id=version_id).values(values))


def find(session: Session, version: Version) -> DriftWindow | None:
    return session.get(DriftWindow, version.id)


def in_use(session: Session) -> Sequence[tuple[str, int, DriftWindow]]:
    """Return the model, number and window of each version that is active or has recent traffic."""
    query = sa.select(Model.name, Version.number, DriftWindow).join_from(Model, Version)
    is_used = (Version.number == Model.active_version) | (DriftWindow.last_at > now() - IDLE_AFTER)
    return session.execute(query.join(DriftWindow).where(is_used)).all()


def _packed(summaries: Sequence[Summary]) -> bytes:
    lines = [np.concatenate([[one.first_at, one.last_at], one.sums]) for one in summaries]
    np.savez_compressed(file := io.BytesIO(), summaries=lines)
    return file.getvalue()


def _unpacked(data: bytes | None) -> list[Summary]:
    if data is None:
        return []
    with np.load(io.BytesIO(data)) as arrays:
        return [Summary(line[2:], line[0], line[1]) for line in arrays["summaries"]]
