"""Opens an s3fs session that sends each request exactly once.

s3fs, botocore and aiohttp each resend a request whose reply was lost. A resent conditional write
fails its own condition, and then looks like a lost race. So all three are turned off here, and the
code that knows what a request means decides whether to send it again.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import s3fs
from aiobotocore.httpsession import AIOHTTPSession
from aiobotocore.session import AioSession
from botocore.loaders import create_loader

from scopefs.backends.s3 import listings

CONNECTIONS = 32

_loader = cache(create_loader)
"""Shared, since parsing botocore's description of S3 is most of the cost of opening a store."""


class _SendOnce(AIOHTTPSession):  # type: ignore[misc]
    async def _get_session(self, proxy_url: str | None) -> Any:
        session = await super()._get_session(proxy_url)
        session._retry_connection = False  # aiohttp has no public switch for this.
        return session


def new_filesystem(options: Mapping[str, Any]) -> Any:
    """Does no I/O. The result is only to be used on one event loop."""
    config = {
        "max_pool_connections": CONNECTIONS,
        **(options.get("config_kwargs") or {}),
        "retries": {"total_max_attempts": 1},
        "http_session_cls": _SendOnce,
    }
    ours = {"config_kwargs": config, "asynchronous": True, "skip_instance_cache": True}
    filesystem = s3fs.S3FileSystem(**{**options, **ours})
    filesystem.retries = 1
    return filesystem


async def connect(filesystem: Any) -> None:
    filesystem.session = filesystem.session or _new_session(filesystem.kwargs)
    await filesystem.set_session()


def _new_session(options: Mapping[str, Any]) -> AioSession:
    session = AioSession(**options)
    session.register_component("data_loader", _loader(session.get_config_variable("data_path")))
    session.register(listings.EVENT, listings.take_contents)
    return session


async def disconnect(filesystem: Any) -> None:
    if filesystem._s3 is not None:
        await filesystem._s3creator.__aexit__(None, None, None)
