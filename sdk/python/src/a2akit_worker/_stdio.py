"""Runs a session on this process's stdin and stdout.

A thread reads stdin, because asyncio cannot wait on an ordinary pipe on Windows. It also sees
the host go away when a handler has blocked the event loop, and then ends the process.
"""

import asyncio
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from ._agent import Runner
from ._content import Json
from ._outbox import Outbox
from ._session import Session

READ_BYTES = 64 * 1024
# How many reads may wait for the event loop.
MAX_BACKLOG = 256
# The host allows two seconds, and if it was killed, nothing else will stop this process.
EXIT_SECONDS = 1.5


def run_worker(runner: Runner, card: Json) -> None:
    """Serves until stdin ends."""
    incoming, outgoing = _take_stdio()
    # Ctrl-C can reach the host and its workers alike. The host lets turns finish, then stops us.
    signal.signal(signal.SIGINT, lambda *_: None)
    asyncio.run(_serve(runner, card, incoming, outgoing))


def _take_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Moves the protocol to private descriptors, out of reach of C code and child processes."""
    incoming = os.fdopen(os.dup(0), "rb", buffering=0)
    outgoing = os.fdopen(os.dup(1), "wb", buffering=0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, encoding="utf-8", errors="backslashreplace")
    return incoming, outgoing


async def _serve(runner: Runner, card: Json, incoming: BinaryIO, outgoing: BinaryIO) -> None:
    loop = asyncio.get_running_loop()
    session = Session(runner, Outbox(partial(_write_all, outgoing)))
    backlog = threading.Semaphore(MAX_BACKLOG)
    closed = asyncio.Event()

    def deliver(lines: list[bytes]) -> None:
        backlog.release()
        for line in lines:
            session.receive(line)

    def read() -> None:
        try:
            for lines in _batches(incoming.read):
                backlog.acquire()
                loop.call_soon_threadsafe(deliver, lines)
            loop.call_soon_threadsafe(closed.set)
            time.sleep(EXIT_SECONDS)
        finally:
            os._exit(1)

    session.announce(card)
    threading.Thread(target=read, name="a2akit-stdin", daemon=True).start()
    await closed.wait()
    await session.stop()


def _batches(read: Callable[[int], bytes]) -> Iterator[list[bytes]]:
    """The whole lines that each read brings."""
    unfinished: list[bytes] = []
    while chunk := read(READ_BYTES):
        unfinished.append(chunk)
        if b"\n" in chunk:
            *lines, rest = b"".join(unfinished).split(b"\n")
            unfinished = [rest]
            yield [line for line in lines if line]


def _write_all(outgoing: BinaryIO, batch: bytes) -> None:
    # If the host has gone, stdin ends too, and that stops the worker.
    with suppress(OSError):
        rest = memoryview(batch)
        while rest:
            rest = rest[outgoing.write(rest) :]
