"""What a file store means: paths, policy, text, edits, grep and search."""
