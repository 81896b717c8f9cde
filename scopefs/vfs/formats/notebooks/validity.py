"""What Jupyter's format 4 asks of a notebook, checked without needing Jupyter."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

FIRST_MINOR_WITH_IDS = 5

_Text = str | list[str]
_Count = Annotated[int, Field(ge=0)] | None


class _Open(BaseModel):
    model_config = ConfigDict(strict=True)


class _Closed(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Stream(_Closed):
    output_type: Literal["stream"]
    name: str
    text: _Text


class _Error(_Closed):
    output_type: Literal["error"]
    ename: str
    evalue: str
    traceback: list[str]


class _Rich(_Closed):
    data: dict[str, Any]
    metadata: dict[str, Any]

    @model_validator(mode="after")
    def _holds_text(self) -> Self:
        for kind, value in self.data.items():
            lines = value if isinstance(value, list) else [value]
            if not kind.endswith("json") and not all(isinstance(line, str) for line in lines):
                raise ValueError(f"{kind} must be text")
        return self


class _Display(_Rich):
    output_type: Literal["display_data"]


class _Result(_Rich):
    output_type: Literal["execute_result"]
    execution_count: _Count


class _CellMetadata(_Open):
    name: str = Field("", min_length=1)
    tags: list[Annotated[str, Field(pattern="^[^,]+$")]] = []
    collapsed: bool = False


class _Cell(_Closed):
    id: str = Field("", pattern="^[a-zA-Z0-9_-]{1,64}$")
    metadata: _CellMetadata
    source: _Text


class _Prose(_Cell):
    cell_type: Literal["markdown", "raw"]
    attachments: dict[str, dict[str, Any]] = {}


class _Code(_Cell):
    cell_type: Literal["code"]
    execution_count: _Count
    outputs: list[
        Annotated[_Stream | _Error | _Display | _Result, Field(discriminator="output_type")]
    ]


class _Language(_Open):
    name: str


class _Kernel(_Language):
    display_name: str


class _Metadata(_Open):
    kernelspec: _Kernel = _Kernel(name="", display_name="")
    language_info: _Language = _Language(name="")


class _Notebook(_Closed):
    nbformat: Literal[4]
    nbformat_minor: int = Field(ge=0)
    metadata: _Metadata
    cells: list[Annotated[_Prose | _Code, Field(discriminator="cell_type")]]

    @model_validator(mode="after")
    def _has_fitting_ids(self) -> Self:
        """A cell may lack one, since Jupyter adds it on opening."""
        ids = [cell.id for cell in self.cells if cell.id]
        if ids and self.nbformat_minor < FIRST_MINOR_WITH_IDS:
            raise ValueError(f"cell ids need nbformat_minor {FIRST_MINOR_WITH_IDS}")
        if len(set(ids)) < len(ids):
            raise ValueError("two cells have the same id")
        return self


def fault_in(data: bytes) -> str | None:
    """The first thing that makes the notebook invalid."""
    try:
        notebook = json.loads(data.decode())
        if not isinstance(notebook, dict):
            return "it is not a JSON object"
        _Notebook.model_validate(notebook)
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'notebook'}: {first['msg']}"
    except json.JSONDecodeError as error:
        return f"it is not JSON at line {error.lineno}, column {error.colno}: {error.msg}"
    except (ValueError, RecursionError):
        return "it is not JSON in UTF-8"
    return None
