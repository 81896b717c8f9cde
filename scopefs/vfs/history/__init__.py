"""A tenant's past: a journal of changes with the bytes that each replaced, and ways back."""
