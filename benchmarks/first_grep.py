"""Opens a SQLite store and prints the time and answer of this process's first grep."""

import json
import sys
import time


def open_side(side, location):
    if side == "agent-vfs":
        from benchmarks.peers import AgentVfs

        return AgentVfs(location)
    import scopefs
    from benchmarks.ours import Scopefs

    return Scopefs(scopefs.open_store(location).scope("acme"))


if __name__ == "__main__":
    side, location, pattern = sys.argv[1:]
    tools = open_side(side, location)
    started = time.perf_counter()
    answer = tools.grep(pattern)
    print(json.dumps([time.perf_counter() - started, answer]))
