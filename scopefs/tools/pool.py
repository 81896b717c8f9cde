"""The process's worker threads, started when first needed.

A thread cannot be killed, so a worker that is slow, or that waits for other jobs, gives up its
place and another starts. `concurrent.futures` can do neither, and joins stuck threads at exit.
"""

import contextvars
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from scopefs.vfs.forking import renew_after_fork

MAX_ACTIVE_WORKERS = 64
MAX_THREADS = 1024
IDLE_SECONDS = 60.0
SLOW_SECONDS = 0.25


class Job:
    """Work that sees its maker's context variables. `on_done` is called on the worker."""

    def __init__(self, work: Callable[[], Any], on_done: Callable[[], object]) -> None:
        self._work = work
        self._variables = contextvars.copy_context()
        self._value: Any = None
        self._exception: BaseException | None = None
        self.on_done = on_done
        self.done = False

    def run(self) -> None:
        try:
            self._value = self._variables.run(self._work)
        except BaseException as exception:
            self._exception = exception
        self.done = True

    def result(self) -> Any:
        if self._exception is not None:
            raise self._exception
        return self._value


class Pool:
    def __init__(self) -> None:
        self.after_fork()
        renew_after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._queued: deque[Job] = deque()
        self._active: dict[Job, float] = {}
        self._idle: list[SimpleQueue[Job]] = []
        self._threads = 0
        self._here = threading.local()

    def submit(self, job: Job) -> None:
        with self._lock:
            # A job that submits another waits for it, and must not hold the place that it needs.
            if waiting := getattr(self._here, "job", None):
                self._active.pop(waiting, None)
            self._queued.append(job)
            try:
                self._assign()
            except RuntimeError:
                self._queued.remove(job)
                raise

    def step_aside(self) -> None:
        """The calling job may wait for long, so let another have its place."""
        if job := getattr(self._here, "job", None):
            self.give_up(job)

    def look_in(self, job: Job) -> None:
        """Stop counting the job's worker if it is slow. Whoever waits for it calls this."""
        started = self._active.get(job)
        if started is not None and time.monotonic() - started >= SLOW_SECONDS:
            self.give_up(job)

    def give_up(self, job: Job) -> None:
        """Drop the job if it has not started, and otherwise stop counting its worker."""
        with self._lock:
            if job in self._active:
                del self._active[job]
                self._assign()
            elif job in self._queued:
                self._queued.remove(job)

    def _assign(self) -> None:
        while self._queued and len(self._active) < MAX_ACTIVE_WORKERS:
            if not self._idle and not self._start_worker():
                return
            job = self._queued.popleft()
            self._active[job] = time.monotonic()
            self._idle.pop().put(job)

    def _start_worker(self) -> bool:
        if self._threads >= MAX_THREADS:
            return False
        inbox: SimpleQueue[Job] = SimpleQueue()
        try:
            threading.Thread(target=self._serve, args=[inbox], name="scopefs", daemon=True).start()
        except RuntimeError:
            if not self._threads:
                raise
            return False  # The system has no more threads, so the job waits for one of ours.
        self._threads += 1
        self._idle.append(inbox)
        return True

    def _serve(self, inbox: SimpleQueue[Job]) -> None:
        while self._serve_one(inbox):
            pass

    def _serve_one(self, inbox: SimpleQueue[Job]) -> bool:
        try:
            job = inbox.get(timeout=IDLE_SECONDS)
        except Empty:
            return not self._retire(inbox)
        self._here.job = job
        job.run()
        self._here.job = None
        with self._lock:
            self._active.pop(job, None)
            self._idle.append(inbox)
            self._assign()
        job.on_done()
        return True

    def _retire(self, inbox: SimpleQueue[Job]) -> bool:
        with self._lock:
            if inbox not in self._idle:
                return False
            self._idle.remove(inbox)
            self._threads -= 1
            return True


POOL = Pool()
