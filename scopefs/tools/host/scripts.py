"""Turns the host's own executables into tools. They are trusted, so they get no sandbox."""

import json
import logging
import os
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel, Field

from scopefs.tools import schema
from scopefs.tools.context import ToolContext
from scopefs.tools.host.credentials import Credentials, Loan
from scopefs.tools.host.processes.environment import (
    BINDINGS_DESCRIPTION,
    Binding,
    Variables,
    chosen_variables,
    plain_environment,
    with_secrets,
)
from scopefs.tools.host.processes.running import Finished, place_to_run
from scopefs.tools.host.processes.unconfined import Unconfined
from scopefs.tools.result import ToolResult
from scopefs.tools.tool import Safety, Tool
from scopefs.vfs.call import time_left
from scopefs.vfs.errors import Error, TooLarge, ToolFailed

logger = logging.getLogger(__name__)

SCRIPT_SECONDS = 30.0
RUNNING_SHARE = 0.95
"""Of the call's time. The rest is for ending the script's processes before the call returns."""
CONFIG_SECONDS = 10.0
CONFIGS_AT_ONCE = 8
MAX_SPEC_BYTES = 256 << 10
MAX_RESULT_BYTES = 1 << 20
KEPT_OUTPUT_BYTES = 8 << 10

_UNSURE = "Whether it changed anything is unknown."


class Spec(BaseModel):
    """What a script prints for `--config`."""

    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,57}$")
    description: str = Field(min_length=1)
    parameters: dict[str, Any] = Field(default_factory=schema.object)
    safety: Safety = "side_effecting"


def script_tools(
    folder: str | os.PathLike[str],
    *,
    timeout: float = SCRIPT_SECONDS,
    variables: Variables = (),
    credentials: Credentials | None = None,
) -> list[Tool]:
    """A tool for each executable in `folder`. This runs them all, so call it once, at start-up."""
    chosen = chosen_variables(variables)
    paths = sorted(filter(_is_script, Path(folder).absolute().iterdir()))
    scripts = [_Script(path, timeout, chosen, credentials) for path in paths]
    with ThreadPoolExecutor(CONFIGS_AT_ONCE) as pool:
        loading = [pool.submit(script.as_tool) for script in scripts]
    tools: dict[str, Tool] = {}
    for path, loaded in zip(paths, loading, strict=True):
        _add(tools, path, loaded)
    return list(tools.values())


def _is_script(path: Path) -> bool:
    return not path.name.startswith(".") and path.is_file() and os.access(path, os.X_OK)


def _add(tools: dict[str, Tool], path: Path, loaded: Future[Tool]) -> None:
    try:
        tool = loaded.result()
        if tools.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"Another script is named {tool.name} already.")
    except (Error, OSError, ValueError, RecursionError) as problem:
        logger.warning("The script %s is left out: %s", path, problem)


@dataclass(frozen=True)
class _Script:
    path: Path
    timeout: float
    variables: Mapping[str, str]
    credentials: Credentials | None

    def as_tool(self) -> Tool:
        spec = self._spec()
        tool = Tool(
            f"script_{spec.name}",
            spec.description,
            self._call,
            parameters=spec.parameters,
            safety=spec.safety,
            timeout=self.timeout,
            group="extended",
        )
        tool.prepare()
        return replace(tool, parameters=_with_bindings(tool.schema())) if self.credentials else tool

    def _spec(self) -> Spec:
        command = [str(self.path), "--config"]
        seconds = min(self.timeout, CONFIG_SECONDS)
        with _scratch() as scratch, Unconfined(command, self._environment(scratch), scratch) as run:
            finished = run.follow(Loan(None, ToolContext()), seconds, MAX_SPEC_BYTES)
        if finished.stopped:
            raise finished.stopped
        if finished.exit_code:
            raise ValueError(f"Exit code {finished.exit_code}. {finished.stderr.text}")
        if finished.stdout.truncated:
            raise ValueError(f"Its spec is over {MAX_SPEC_BYTES:,} bytes.")
        return Spec.model_validate_json(finished.stdout.text)

    def _environment(self, scratch: str) -> dict[str, str]:
        return {**plain_environment(None, scratch), **self.variables}

    def _call(self, arguments: dict[str, Any], context: ToolContext) -> ToolResult:
        arguments = dict(arguments)
        asked = arguments.pop("credentials", ()) if self.credentials else ()
        with place_to_run(), _scratch() as scratch, Loan(self.credentials, context) as loan:
            given, answer = Path(scratch, "arguments.json"), Path(scratch, "result")
            given.write_text(json.dumps(arguments))
            files = {"TOOL_ARGS_PATH": str(given), "TOOL_RESULT_PATH": str(answer)}
            bindings = map(Binding.model_validate, asked)
            environment = with_secrets(self._environment(scratch) | files, bindings, loan)
            with Unconfined([str(self.path)], environment, scratch) as run:
                finished = run.follow(
                    loan, time_left(self.timeout) * RUNNING_SHARE, KEPT_OUTPUT_BYTES
                )
            return loan.mask.result(_result(finished, answer))


def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="scopefs-script-", ignore_cleanup_errors=True)


def _with_bindings(parameters: schema.Schema) -> schema.Schema:
    properties = parameters.get("properties", {})
    if "credentials" in properties:
        raise ValueError("The parameter name `credentials` is reserved.")
    fields = {name: schema.string(f.description or "") for name, f in Binding.model_fields.items()}
    bindings = schema.array(schema.object(fields, required=fields), BINDINGS_DESCRIPTION)
    return {**parameters, "properties": {**properties, "credentials": bindings}}


def _result(finished: Finished, answer: Path) -> ToolResult:
    """What a script prints may name host paths, so the model is shown only its result file."""
    details = {"stdout": finished.stdout.text, "stderr": finished.stderr.text}

    def failure(kind: type[Error], message: str) -> ToolResult:
        return ToolResult.failure(kind(message, detail=details["stderr"]), details=details)

    if stopped := finished.stopped:
        return failure(type(stopped), f"The script did not finish. {stopped.message} {_UNSURE}")
    data = _read(answer)
    if data is not None and len(data) > MAX_RESULT_BYTES:
        size = f"over {MAX_RESULT_BYTES:,} bytes"
        return failure(TooLarge, f"The script's result is {size}. Ask for less. {_UNSURE}")
    text = (data or b"").decode("utf-8-sig", errors="replace")
    if code := finished.exit_code:
        problem = f"The script failed with exit code {code}. {_UNSURE}\n{text}"
        return failure(ToolFailed, problem.strip())
    if data is None:
        return failure(ToolFailed, f"The script ended without writing a result. {_UNSURE}")
    try:
        return ToolResult(json.loads(text), details=details)
    except (ValueError, RecursionError):
        return ToolResult(text, details=details)


def _read(answer: Path) -> bytes | None:
    if not answer.is_file():
        return None
    with answer.open("rb") as file:
        return file.read(MAX_RESULT_BYTES + 1)
