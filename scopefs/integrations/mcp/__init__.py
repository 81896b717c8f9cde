"""MCP, on the official SDK: serve tools over stdio or HTTP, and use another server's."""

from scopefs.vfs.extras import needs_extra

with needs_extra("mcp"):
    from scopefs.integrations.mcp.access import Access
    from scopefs.integrations.mcp.app import mcp_app
    from scopefs.integrations.mcp.server import mcp_server, serve_stdio
    from scopefs.integrations.mcp.source import McpSource
    from scopefs.integrations.mcp.tokens import Grant, JwtVerifier, TokenFile

__all__ = [
    "Access",
    "Grant",
    "JwtVerifier",
    "McpSource",
    "TokenFile",
    "mcp_app",
    "mcp_server",
    "serve_stdio",
]
