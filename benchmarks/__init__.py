"""Measures scopefs. Run it with `python scripts/benchmark.py`."""

import os

# No library that is measured may report to its makers, or look for a cloud around it.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true", LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="1"
)
