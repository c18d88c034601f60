"""Requests that fit, list and manage versions."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    StrictBool,
    model_validator,
)

from meanmap.app.api.requests.common import (
    MAX_VERSION,
    AggregateName,
    BagName,
    PageQuery,
    Strict,
)
from meanmap.core.options import FitOptions

# There is no `m`, which could be taken for months and would then delete far too much.
AGE_UNITS = {"s": "seconds", "h": "hours", "d": "days", "w": "weeks"}


class FitBody(FitOptions):
    activate: StrictBool = True
    """Whether the version becomes active when ready, unless a later choice was made meanwhile."""

    strict: StrictBool = False
    """Whether the version stays inactive if it has a warning that the active one lacks, or is
    clearly worse on the checks."""

    like: Annotated[int, Field(ge=1, le=MAX_VERSION, strict=True)] | Literal["active"] | None = (
        Field(None, exclude=True)
    )
    """A version whose options, but for `activate`, are the defaults of this fit."""

    def fingerprint(self) -> str:
        if self.like is None:
            # These count only if set, so that a key from before they existed still matches.
            unset = {name for name in ("crosstabs", "embedding") if not getattr(self, name)}
            return self.model_dump_json(exclude=unset)
        return f"like {self.like} {self.model_dump_json(exclude_unset=True)}"


class ActiveBody(Strict):
    version: int = Field(ge=1, le=MAX_VERSION, strict=True)


class PruneBody(Strict):
    keep: int | None = Field(None, ge=0, le=MAX_VERSION, strict=True)
    """How many of the newest ready versions stay, beside the active one. By default, all stay."""

    bags: str | None = Field(None, min_length=1, max_length=200, examples=["inbox/*"])
    """The bags to delete if they are old: a name, or a pattern with `*` for any text."""

    older_than: str | None = Field(None, examples=["30d"])
    """The time since a bag last changed: a whole number, and s, h, d or w for its unit."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.bags is None) != (self.older_than is None):
            raise ValueError("`bags` and `older_than` go together")
        if self.bags is None and self.keep is None:
            raise ValueError("Give `keep` for versions, or `bags` and `older_than` for bags")
        if self.older_than is not None and not re.fullmatch("[0-9]{1,8}[shdw]", self.older_than):
            raise ValueError("Write `older_than` in hours, days or weeks, as in 12h, 30d or 4w")
        return self

    @property
    def age(self) -> timedelta:
        text = self.older_than or "0s"
        return timedelta(**{AGE_UNITS[text[-1]]: int(text[:-1])})


class ImportQuery(Strict):
    activate: bool = True


class VersionsQuery(PageQuery):
    bag: BagName | None = None
    """Only the versions that were fitted on this bag."""

    aggregate: AggregateName | None = None
    """Only the versions that were fitted on this aggregate."""


class WaitQuery(Strict):
    wait: float = Field(0, ge=0, le=86_400)
    """Seconds to wait for the fit to end."""


class CrosstabQuery(Strict):
    by: list[str] = Field([], examples=[["party"]])
    """The table's columns, in any order. A version with only one table needs none."""

    per_bag: bool = False
    """Give a table for each bag."""


class DriftQuery(Strict):
    version: int | None = Field(None, ge=1, le=MAX_VERSION)
    """By default, the active one."""
