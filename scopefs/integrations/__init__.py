"""Adapters for MCP, model SDKs and agent frameworks. They translate, and hold no file logic."""
