"""A scripted server in a process of its own, so that its CPU and sockets are not the client's."""

import asyncio
import multiprocessing
import sys
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import scripted

__all__ = ["in_parallel", "scripted", "server_process"]


async def in_parallel(job, numbers, at_once):
    """The load on that server: `job(number)` for each number, so many at a time."""
    numbers = iter(numbers)

    async def worker():
        for number in numbers:
            await job(number)

    await asyncio.gather(*(worker() for _ in range(at_once)))


@contextmanager
def server_process(make_handler, *arguments):
    """Serve `make_handler(*arguments)` on a loopback port, and yield its address."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, make_handler, arguments), daemon=True)
    process.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        ours.close()
        process.join()
        process.close()


def _serve(pipe, make_handler, arguments):
    with scripted.serving(make_handler(*arguments)) as url:
        pipe.send(url)
        pipe.poll(None)  # Until the other end closes.
