"""What a process holds."""

import psutil


def footprint(process_id=None):
    process = psutil.Process(process_id)
    return {
        "memory": process.memory_info().rss,
        "threads": process.num_threads(),
        "descriptors": process.num_fds(),
    }
