"""An async handler. The message's text names what it does."""

import asyncio
import ctypes
import os
import subprocess
import sys
import time

from a2akit_worker import Part, serve

strays = []


async def answer(request, work):
    return "forty-two"


async def chunks_then_answer(request, work):
    await work.text("forty-")
    return "two"


async def last_chunk_then_answer(request, work):
    await work.text("forty-", last=True)
    return "two"


async def updates(request, work):
    await work.set_metadata({"unit": "celsius"})
    await work.start()
    await work.status("Looking", metadata={"step": 1})
    await work.text("é\n", last=True)
    await work.artifact("a", ["x", Part(data=[1])], last=False, description="d", metadata={"m": 1})
    file = Part(raw=b"\xff\xfe", filename="f.bin", media_type="image/png")
    await work.append("a", file, last=True, event_metadata={"e": 1})
    await work.save(None)
    await work.save_context({"n": 1})
    return work.complete("Done", metadata={"cost": 2})


async def describe(request, work):
    caller = request.caller
    seen = {
        "ids": [request.task_id, request.context_id],
        "caller": [caller.subject, list(caller.scopes), caller.scheme, caller.claims],
        "turn": [request.first_turn, request.cause, request.signal, request.saved, request.attempt],
        "call": [request.tenant, request.metadata, request.extensions],
        "modes": request.accepted_output_modes,
        "trace": request.trace,
    }
    return work.reply([Part(data=seen), *request.parts[1:]])


async def read(request, work):
    found = await asyncio.gather(work.task(), work.saved_context(), work.earlier_exchanges(3))
    return work.reply(Part(data=found))


async def impatient(request, work):
    first = asyncio.ensure_future(work.task())
    await asyncio.sleep(0)
    first.cancel()
    return await work.saved_context()


async def flood(request, work):
    for index in range(50_000):
        await work.text(f"{index} ")


async def ten(request, work):
    for _ in range(10):
        await work.text("é" * 50)


async def never_yields(request, work):
    while True:
        await work.text(".")
        time.sleep(0.005)


async def hang(request, work):
    await work.start()
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        print("cleaned up", work.canceled)
        raise


async def stubborn(request, work):
    await work.start()
    try:
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        return work.complete()


async def freeze(request, work):
    await work.start()
    await asyncio.sleep(0.01)
    time.sleep(600)


async def noisy(request, work):
    print("from print")
    os.write(1, b"from the descriptor\n")
    ctypes.CDLL(None).dprintf(1, b"from C\n")
    child = "import os, sys; print('child read', [sys.stdin.read(), os.getenv('A2AKIT_WORKER')])"
    subprocess.run([sys.executable, "-c", child], check=True)
    return work.reply("quiet")


async def leave_stray(request, work):
    strays.append(work)


async def use_stray(request, work):
    await strays.pop().text("late")


async def crash(request, work):
    await work.start()
    raise ValueError("the secret is \ud800")


async def dies(request, work):
    await work.text("half")
    await work.task()
    os._exit(0)


async def exits(request, work):
    sys.exit(3)


async def cancels_itself(request, work):
    raise asyncio.CancelledError


async def returns_number(request, work):
    return 42


async def writes_dict(request, work):
    await work.artifact("a", {"key": 1})


async def writes_nan(request, work):
    return work.reply(Part(data=float("nan")))


async def writes_surrogate(request, work):
    await work.text("\ud800")


async def writes_too_much(request, work):
    await work.text("x" * 2**25)


async def ends(request, work):
    if request.metadata.get("start"):
        await work.start()
    return getattr(work, request.metadata["how"])("Why", **request.metadata.get("options", {}))


async def tricks(request, work):
    return await globals()[request.text](request, work)


print("half a line", end="", flush=True)
serve(tricks, name="Tricks", description="Does tricks", card={"name": "Replaced", "version": "2"})
