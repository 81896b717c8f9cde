"""Pure functions from a file's bytes to its new bytes. They splice, and never re-encode a file."""
