"""The library's entry point."""

import asyncio
import os
import sys
from collections.abc import Mapping
from typing import NoReturn

from ._agent import Agent, runner_for
from ._content import Json, without_none
from ._launch import become_server
from ._stdio import run_worker


def serve(
    agent: Agent, *, name: str | None = None, description: str | None = None, card: object = None
) -> NoReturn:
    """Serves an agent until the server stops. Call it last, from the main thread.

    `agent` is a function of `(request, work)`, async or blocking, or an `AgentExecutor` of the
    official SDK. `card` is a dict in the JSON of A2A 1.0, with any of its fields, or that SDK's
    `AgentCard`. `name` and `description` take the place of the card's.

    Under `a2akit serve --worker`, this process is the worker. Run by hand, it becomes
    `a2akit serve`, with this script as the worker and the script's arguments as the flags.
    """
    _check_call_site()
    runner = runner_for(agent)
    fields = _card_fields(card) | without_none({"name": name, "description": description})
    # It is removed, so that an agent which this one starts does not take itself for a worker.
    if not os.environ.pop("A2AKIT_WORKER", ""):
        become_server()
    run_worker(runner, fields)
    sys.exit(0)


def _check_call_site() -> None:
    # A process that multiprocessing spawns imports the script again, under this name.
    if getattr(sys.modules.get("__mp_main__"), "__name__", None) == "__mp_main__":
        raise RuntimeError(
            "multiprocessing ran this script again in a new process; "
            'put serve() under `if __name__ == "__main__":`'
        )
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise RuntimeError(
        "serve() runs its own event loop, so call it outside any `async def`; "
        "do async set-up in the handler, on its first call"
    )


def _card_fields(card: object) -> Json:
    if card is None:
        return {}
    if isinstance(card, Mapping):
        return dict(card)
    if not any(kind.__name__ == "AgentCard" for kind in type(card).__mro__):
        raise TypeError(f"card takes a dict or an AgentCard, not {type(card).__name__}")
    from ._official.card import card_fields

    return card_fields(card)
