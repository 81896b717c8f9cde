"""Times every file tool by interface, backend and shape of files."""
