"""Runs work in forked processes, which start at once and inherit whatever is open."""

import multiprocessing
import traceback
from multiprocessing.connection import Connection
from typing import NamedTuple

FORK = multiprocessing.get_context("fork")
PATIENCE_SECONDS = 200


class Child(NamedTuple):
    process: multiprocessing.Process
    answers: Connection


def start(work, *arguments):
    def run():
        try:
            sending.send((work(*arguments), None))
        except BaseException:
            sending.send((None, traceback.format_exc()))

    receiving, sending = FORK.Pipe(duplex=False)
    process = FORK.Process(target=run, daemon=True)
    process.start()
    sending.close()
    return Child(process, receiving)


def finish(children):
    """What each child returned. A failure in one fails the test."""
    try:
        results = []
        for child in children:
            assert child.answers.poll(PATIENCE_SECONDS), "A child hangs"
            result, failure = child.answers.recv()
            assert failure is None, failure
            results.append(result)
        return results
    finally:
        for child in children:
            child.process.kill()
            child.process.join()


def race(count, work):
    """Run `work(number, barrier)` in `count` processes."""
    barrier = FORK.Barrier(count, timeout=PATIENCE_SECONDS)
    return finish([start(work, number, barrier) for number in range(count)])
