"""An async service where each customer uploads files, and asks an agent about them.

    pip install fastapi uvicorn
    TOKENS='{"a-long-secret": "acme"}' uvicorn --app-dir examples service:app

    curl -H 'Authorization: Bearer a-long-secret' -T terms.md localhost:8000/files/terms.md
    curl -H 'Authorization: Bearer a-long-secret' -d 'When is a refund paid?' localhost:8000/ask

STORE says where the files go: sqlite:///files.db, unless you set it.
"""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from secrets import compare_digest
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from models import Task, ask, quote_best_hits

import scopefs

MAX_UPLOAD_BYTES = 10 << 20
QUOTA_BYTES = 500 << 20
MAX_QUESTION_BYTES = 8 << 10
INSTRUCTIONS = "Help the customer with their files. Cite what you find as (path:line)."
STATUSES = {"too_large": 413, "quota_exceeded": 413, "storage_error": 503}


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
    tenants = json.loads(os.environ["TOKENS"])
    location = os.environ.get("STORE", "sqlite:///files.db")
    with scopefs.open_store(location, quota_bytes=QUOTA_BYTES) as store:
        yield {"store": store, "tenants": tenants}


app = FastAPI(lifespan=lifespan)


async def files_of_caller(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> scopefs.Scope:
    """The tenant comes from the token, and from nothing else that the caller sends."""
    for token, tenant in request.state.tenants.items():
        if compare_digest(token.encode(), bearer.credentials.encode()):
            return request.state.store.scope(tenant, max_file_bytes=MAX_UPLOAD_BYTES)
    raise HTTPException(401, "Unknown token.", {"WWW-Authenticate": "Bearer"})


Files = Annotated[scopefs.Scope, Depends(files_of_caller)]


async def body_of(request: Request, limit: int) -> bytearray:
    """Counted as it arrives, since a sender need not say how much is coming."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise scopefs.TooLarge(f"Send at most {limit:,} bytes.")
    return body


@app.exception_handler(scopefs.Error)
async def refuse(request: Request, error: scopefs.Error) -> JSONResponse:
    return JSONResponse({"detail": error.message}, STATUSES.get(error.code, 400))


@app.put("/files/{path:path}")
async def upload(path: str, request: Request, files: Files) -> dict[str, object]:
    stored = await run_in_threadpool(files.write, path, await body_of(request, MAX_UPLOAD_BYTES))
    return {"path": stored.path, "size": stored.size}


@app.get("/files")
def listing(files: Files) -> dict[str, int]:
    return {file.path: file.size for file in files.list()}


@app.post("/ask")
async def answer(request: Request, files: Files) -> dict[str, str]:
    question = (await body_of(request, MAX_QUESTION_BYTES)).decode(errors="replace")
    tools = scopefs.Registry([*scopefs.file_tools(files), scopefs.plan_tool()])
    return (await ask(Task(tools, INSTRUCTIONS, question), script=quote_best_hits))._asdict()
