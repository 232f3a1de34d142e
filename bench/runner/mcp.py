"""The row on what an MCP tool call costs."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from statistics import mean

from .binaries import BIN
from .lines import FAILS, Line, at_most, divide
from .load import PATHS, TEXT, Sender
from .rpc import Client, Json, rpc
from .servers import OURS, Failure, launch, scratch
from .speed import SENDS, WARM_UP, in_rounds, micros

TOOL, REVISION = "a2akit_reference_agent", "2026-07-28"
CHECKED = 1000
MOST_TIMES = 2
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}
CALL = rpc("tools/call", {"name": TOOL, "arguments": {"message": TEXT}, "_meta": META})
HEADERS = {
    "jsonrpc": {},
    "mcp": {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": REVISION,
        "Mcp-Method": "tools/call",
        "Mcp-Name": TOOL,
    },
}


def read_send(result: Json) -> tuple[str, bool]:
    task = result["task"]
    is_echo = task["artifacts"][0]["parts"] == [{"text": TEXT}]
    return task["id"], is_echo and task["status"]["state"] == "TASK_STATE_COMPLETED"


def read_call(result: Json) -> tuple[str, bool]:
    facts = result["structuredContent"]
    return facts["taskId"], result["content"][0]["text"] == TEXT and facts["state"] == "completed"


def check(sender: Sender, read: Callable[[Json], tuple[str, bool]]) -> None:
    """Each reply must be a new, completed echo. h2load's are then held to their mean size."""
    request, tasks, sizes = json.loads(sender.request.read_bytes()), set(), []
    with closing(Client(sender.server.port)) as client:
        client.headers |= HEADERS[sender.binding]
        for _ in range(CHECKED):
            _, body = client.post(request, PATHS[sender.binding])
            try:
                task, is_right = read(json.loads(body)["result"])
            except (LookupError, ValueError):
                task, is_right = "", False
            if not is_right or task in tasks:
                raise Failure(f"not a new, completed echo: {body[:300]!r}")
            tasks.add(task)
            sizes.append(len(body))
    sender.reply_bytes = mean(sizes)


def mcp() -> Iterator[Line]:
    """Server CPU an MCP tool call, beside a JSON-RPC send."""
    if not shutil.which("h2load"):
        raise Failure("h2load is not installed; on Debian: apt-get install nghttp2-client")
    with ExitStack() as stack:
        folder = stack.enter_context(scratch())
        command = [BIN / "a2akit", "demo-server", "--listen", "127.0.0.1:0", "--mcp"]
        senders = {it: Sender(stack.enter_context(launch(*command)), it, folder) for it in HEADERS}
        senders["mcp"].request.write_text(json.dumps(CALL, separators=(",", ":")))

        def cost(binding: str, count: int = SENDS) -> float:
            headers = [f"-H{name}: {value}" for name, value in HEADERS[binding].items()]
            return micros(senders[binding].h2load(count, *headers))

        for binding, read in [("jsonrpc", read_send), ("mcp", read_call)]:
            check(senders[binding], read)
            cost(binding, WARM_UP)
        costs = in_rounds(list(senders), cost)
    yield Line("MCP: CPU a tool call (µs)", {OURS: costs["mcp"]})
    times = divide(costs["mcp"], costs["jsonrpc"])
    yield at_most("MCP: a tool call over a JSON-RPC send", {OURS: times or FAILS}, MOST_TIMES)
