"""Short ways to say what the SQL tests do most."""

import multiprocessing
import time

from scopefs.vfs.call import Call
from scopefs.vfs.volume import Expect

FORK = multiprocessing.get_context("fork")


def put(volume, path, data=b"text"):
    return volume.put(path, data, None, Expect.ANYTHING)


def within(seconds):
    return Call(deadline=time.monotonic() + seconds)


def start_child(work, *arguments):
    child = FORK.Process(target=work, args=arguments, daemon=True)
    child.start()
    return child


def succeeded(*children):
    for child in children:
        child.join(60)
    return all(child.exitcode == 0 for child in children)
