"""File tools for LLM agents over a tenant-scoped store."""
