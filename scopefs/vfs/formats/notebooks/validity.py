"""What Jupyter's format 4 asks of a notebook, checked without needing Jupyter."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

FIRST_MINOR_WITH_IDS = 5


def _of_text(bundle: dict[str, Any]) -> dict[str, Any]:
    for kind, value in bundle.items():
        lines = value if isinstance(value, list) else [value]
        if not kind.endswith("json") and not all(isinstance(line, str) for line in lines):
            raise ValueError(f"{kind} must be text")
    return bundle


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("ids and tags must not repeat")
    return names


_Bundle = Annotated[dict[str, Any], AfterValidator(_of_text)]
_Tags = Annotated[list[Annotated[str, Field(pattern="^[^,]+$")]], AfterValidator(_distinct)]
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
    data: _Bundle
    metadata: dict[str, Any]


class _Display(_Rich):
    output_type: Literal["display_data"]


class _Result(_Rich):
    output_type: Literal["execute_result"]
    execution_count: _Count


class _CellMetadata(_Open):
    name: str = Field("", min_length=1)
    tags: _Tags = Field(default_factory=list)
    jupyter: dict[str, Any] = Field(default_factory=dict)
    execution: dict[str, str] = Field(default_factory=dict)
    scrolled: bool | Literal["auto"] = False
    collapsed: bool = False


class _Cell(_Closed):
    id: str = Field("", pattern="^[a-zA-Z0-9_-]{1,64}$")
    metadata: _CellMetadata
    source: _Text


class _Prose(_Cell):
    cell_type: Literal["markdown", "raw"]
    attachments: dict[str, _Bundle] = Field(default_factory=dict)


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
    title: str = ""
    authors: list[Any] = Field(default_factory=list)


class _Notebook(_Closed):
    nbformat: Literal[4]
    nbformat_minor: int = Field(ge=0)
    metadata: _Metadata
    cells: list[Annotated[_Prose | _Code, Field(discriminator="cell_type")]]

    @model_validator(mode="after")
    def _has_fitting_ids(self) -> Self:
        """A cell may lack one, since Jupyter adds it on opening."""
        ids = _distinct([cell.id for cell in self.cells if cell.id])
        if ids and self.nbformat_minor < FIRST_MINOR_WITH_IDS:
            raise ValueError(f"cell ids need nbformat_minor {FIRST_MINOR_WITH_IDS}")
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
