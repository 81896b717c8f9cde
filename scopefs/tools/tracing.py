"""An OpenTelemetry span for each call. It holds names, ids and the error's code, and no content.

A host that collects spans has imported the API to set that up, so we never import it ourselves.
"""

import sys
from collections.abc import Awaitable
from functools import lru_cache
from typing import Any

from scopefs.tools.context import ToolContext
from scopefs.tools.result import ToolResult


def active_tracer() -> Any:
    """None unless the host has set a tracer provider."""
    get_provider = getattr(sys.modules.get("opentelemetry.trace"), "get_tracer_provider", None)
    return _tracer_of(get_provider()) if get_provider else None


@lru_cache(1)
def _tracer_of(provider: Any) -> Any:
    from opentelemetry.trace import NoOpTracerProvider, ProxyTracerProvider

    if isinstance(provider, NoOpTracerProvider | ProxyTracerProvider):
        return None
    return provider.get_tracer("scopefs")


async def traced(
    tracer: Any, name: str, context: ToolContext, dispatch: Awaitable[ToolResult]
) -> ToolResult:
    from opentelemetry.trace import StatusCode

    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": context.call_id,
        "gen_ai.conversation.id": context.session_id,
    }
    # An exception's message may quote a file, so none is recorded.
    with tracer.start_as_current_span(
        f"execute_tool {name}",
        attributes={key: value for key, value in attributes.items() if value is not None},
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        result = await dispatch
        if result.error:
            span.set_attribute("error.type", result.error.code)
            span.set_status(StatusCode.ERROR)
        return result
