"""The protocol's JSON objects. Fields and parameters that are not named here are ignored."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, Field, SkipValidation
from typing_extensions import TypedDict

from meanmap.app.replies import Example, ModelName

Datatype = Literal[
    "BOOL", "BYTES", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip
OutputName = Literal["label", "probabilities"]
Size = Annotated[int, Field(ge=0, lt=2**63, strict=True)]


class InputParameters(BaseModel):
    binary_data_size: Size | None = None


class InputTensor(BaseModel):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: SkipValidation[list[Any] | None] = None


class OutputParameters(BaseModel):
    binary_data: bool | None = None
    classification: Literal[0] = 0  # another extension, whose callers would misread the answer


class RequestedOutput(BaseModel):
    name: OutputName
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    binary_data_output: bool = False


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, fail_fast=True)
    outputs: list[RequestedOutput] | None = Field(None, max_length=2)


class TensorMetadata(TypedDict):
    """Those of `probabilities` have `parameters`, whose `labels` names its columns, in JSON."""

    name: str
    datatype: Datatype
    shape: list[int]
    parameters: NotRequired[dict[str, str | int]]


class OutputTensor(TensorMetadata):
    data: NotRequired[list[Any]]


class InferenceResponse(TypedDict):
    model_name: ModelName
    model_version: Annotated[str, Example("3")]
    id: NotRequired[str]
    parameters: NotRequired[dict[str, str]]
    outputs: list[OutputTensor]


class ModelMetadata(TypedDict):
    name: ModelName
    versions: Annotated[list[str], Example(["2", "3"])]
    platform: Annotated[str, Example("meanmap")]
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(TypedDict):
    name: ModelName
    ready: bool


class ServerMetadata(TypedDict):
    name: Annotated[str, Example("meanmap")]
    version: str
    extensions: list[str]


class ServerHealth(TypedDict):
    live: bool
    ready: bool
