"""What many requests share: names, pages and the refusal of anything unknown."""

from typing import Annotated

from fastapi import Header, Path, Query
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
)

from meanmap.app.inputs.names import check_aggregate_name, check_bag_name
from meanmap.app.store.pages import Paging

MODEL_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_VERSION = 2**31 - 1


BagName = Annotated[str, AfterValidator(check_bag_name)]
AggregateName = Annotated[str, AfterValidator(check_aggregate_name)]
ModelInQuery = Annotated[str, Field(pattern=MODEL_NAME, examples=["spam"])]

ModelInPath = Annotated[str, Path(pattern=MODEL_NAME, examples=["spam"])]
BagInPath = Annotated[BagName, Path(examples=["inbox"])]
AggregateInPath = Annotated[AggregateName, Path(examples=["by-sender"])]
VersionInPath = Annotated[int, Path(ge=1, le=MAX_VERSION, examples=[1])]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A repeat within a day gets the first reply."),
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


NoQuery = Annotated[Strict, Query()]


class PageQuery(Strict):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    """The `next_cursor` of the page before."""

    @property
    def paging(self) -> Paging:
        return Paging(self.limit, int(self.cursor or 0))
