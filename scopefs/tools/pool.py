"""The process's worker threads, started when first needed.

A thread cannot be killed, so a worker that is slow, or that waits for other jobs, gives up its
place and another starts. `concurrent.futures` can do neither, and joins stuck threads at exit.

Each job is in a lane, such as one tenant's. Lanes take turns, and none gets more threads than it
leaves free, so one whose jobs are all stuck holds up no other.
"""

import contextvars
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from queue import Empty, SimpleQueue
from typing import Any

from scopefs.vfs.forking import renew_after_fork

MAX_ACTIVE_WORKERS = 64
MAX_THREADS = 2048
IDLE_SECONDS = 60.0
SLOW_SECONDS = 0.25


class Job:
    """Work that sees its maker's context variables. `on_done` is called on the worker."""

    def __init__(
        self, work: Callable[[], Any], on_done: Callable[[], object], lane: Hashable = None
    ) -> None:
        self.lane = lane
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
        self._queued: OrderedDict[Hashable, dict[Job, None]] = OrderedDict()
        self._running: Counter[Hashable] = Counter()
        self._active: dict[Job, float] = {}
        self._idle: list[SimpleQueue[Job]] = []
        self._threads = 0
        self._here = threading.local()

    def submit(self, job: Job) -> None:
        with self._lock:
            # A job that submits another waits for it, and must not hold the place that it needs.
            if waiting := getattr(self._here, "job", None):
                self._active.pop(waiting, None)
            self._queued.setdefault(job.lane, {})[job] = None
            try:
                self._assign()
            except RuntimeError:
                self._dequeue(job)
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
            elif job in self._queued.get(job.lane, ()):
                self._dequeue(job)

    def _assign(self) -> None:
        while len(self._active) < MAX_ACTIVE_WORKERS and (job := self._next()):
            if not self._idle and not self._start_worker():
                return
            self._queued.move_to_end(job.lane)
            self._dequeue(job)
            self._running[job.lane] += 1
            self._active[job] = time.monotonic()
            self._idle.pop().put(job)

    def _next(self) -> Job | None:
        free = MAX_THREADS - self._threads + len(self._idle)
        for lane, jobs in self._queued.items():
            if self._running[lane] < free:
                return next(iter(jobs))
        return None

    def _dequeue(self, job: Job) -> None:
        jobs = self._queued[job.lane]
        del jobs[job]
        if not jobs:
            del self._queued[job.lane]

    def _start_worker(self) -> bool:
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
            self._running[job.lane] -= 1
            if not self._running[job.lane]:
                del self._running[job.lane]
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
