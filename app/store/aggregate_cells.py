"""An aggregate as Parquet, with all that a fit needs of it."""

import io
import json

import polars as pl

from meanmap.core.evidence.aggregates import Aggregate

FORMAT = 1
FIELDS = ("name", "by", "labels", "is_share", "noise", "bag")  # in the file's metadata


def pack(aggregate: Aggregate) -> bytes:
    # Columns go by position, since a key and a label may have any names.
    keys = {f"key {at}": column for at, column in enumerate(aggregate.keys.values())}
    ends = {
        f"{end} {at}": column
        for end, figures in (("lower", aggregate.lower), ("upper", aggregate.upper))
        for at, column in enumerate(figures.T)
    }
    metadata = {"aggregate": json.dumps({name: getattr(aggregate, name) for name in FIELDS})}
    frame = pl.DataFrame({**keys, **ends, "total": aggregate.totals})
    frame.write_parquet(buffer := io.BytesIO(), statistics=False, metadata=metadata)
    return buffer.getvalue()


def unpack(data: bytes) -> Aggregate:
    fields = json.loads(pl.read_parquet_metadata(data)["aggregate"])
    frame = pl.read_parquet(data)
    return Aggregate(
        keys={name: frame[f"key {at}"].to_list() for at, name in enumerate(fields.pop("by"))},
        lower=frame.select("^lower .*$").to_numpy(writable=True),
        upper=frame.select("^upper .*$").to_numpy(writable=True),
        totals=frame["total"].to_numpy(writable=True),
        **fields,
    )
