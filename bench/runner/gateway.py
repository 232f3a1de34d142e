"""The row on what `serve --proxy` adds, beside nginx passing the same bytes."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from .binaries import BIN
from .lines import Cells, Line, at_most
from .load import Sender, stream
from .paced import carry
from .servers import LOAD_CORE, NGINX, OURS, SERVER_CORE, Failure, Server, launch, pinned, scratch
from .speed import WARM_UP, micros

DIRECT = "direct"
RATE, ROUNDS, STREAMS = 1000, 7, 100
NGINX_CONFIG = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
events {{ worker_connections 4096; }}
http {{
    access_log off;
    client_body_temp_path {folder};
    proxy_temp_path {folder};
    fastcgi_temp_path {folder};
    scgi_temp_path {folder};
    uwsgi_temp_path {folder};
    keepalive_requests 1000000;
    upstream agent {{ server 127.0.0.1:{upstream}; keepalive 256; keepalive_requests 1000000; }}
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass http://agent;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
        }}
    }}
}}
"""


@contextmanager
def nginx(upstream: Server, folder: Path) -> Iterator[Server]:
    if not (program := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        raise Failure("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = folder / "nginx.conf"
    config.write_text(NGINX_CONFIG.format(folder=folder, port=port, upstream=upstream.port))
    with subprocess.Popen(pinned(SERVER_CORE, program, "-e", "stderr", "-c", config)) as process:
        try:
            # It writes this once it listens.
            while not (folder / "nginx.pid").exists():
                if process.poll() is not None:
                    raise Failure("nginx did not start")
                time.sleep(0.05)
            yield Server(process.pid, port)
        finally:
            process.kill()


@contextmanager
def three_ways(*agent: object) -> Iterator[dict[str, Server]]:
    """An agent with the server's core to itself, and another behind each gateway on that core."""
    with ExitStack() as stack:
        upstream = stack.enter_context(launch(*agent, core=LOAD_CORE))
        flags = ["--proxy", f"http://127.0.0.1:{upstream.port}", "--store", "memory"]
        proxy = launch(BIN / "a2akit", "serve", "--listen", "127.0.0.1:0", *flags)
        yield {
            DIRECT: stack.enter_context(launch(*agent)),
            OURS: stack.enter_context(proxy),
            NGINX: stack.enter_context(nginx(upstream, stack.enter_context(scratch()))),
        }


def medians(rounds: list[dict[str, float]]) -> dict[str, float]:
    return {name: median(one[name] for one in rounds) for name in rounds[0]}


def of_gateways(figures: dict[str, float], less: float = 0, over: float = 1) -> Cells:
    return {name: (figures[name] - less) / over for name in (OURS, NGINX)}


def sends() -> Iterator[Line]:
    agent = [BIN / "a2akit", "demo-server", "--listen", "127.0.0.1:0"]
    with three_ways(*agent) as servers, scratch() as folder:
        senders = {name: Sender(server, "jsonrpc", folder) for name, server in servers.items()}
        for sender in senders.values():
            sender.check(WARM_UP)
        rounds = [{name: it.paced(RATE) for name, it in senders.items()} for _ in range(ROUNDS)]
    cpu = medians([{name: micros(run) for name, (run, _) in one.items()} for one in rounds])
    p99 = medians([{name: ms for name, (_, ms) in one.items()} for one in rounds])
    yield Line("Gateway: CPU a send, at 1,000 a second (µs)", of_gateways(cpu))
    yield at_most("Gateway: that over a direct send's", of_gateways(cpu, over=cpu[DIRECT]), 3)
    yield at_most("Gateway: added to a send's p99 (ms)", of_gateways(p99, less=p99[DIRECT]), 1)


def chunks() -> Iterator[Line]:
    with three_ways(BIN / "host", "memory") as servers:
        paced = [{name: carry(it, STREAMS) for name, it in servers.items()} for _ in range(3)]
    cpu = medians([{name: run.micros_a_chunk for name, run in one.items()} for one in paced])
    p99 = medians([{name: run.p99_ms for name, run in one.items()} for one in paced])
    yield Line(f"Gateway: CPU a paced chunk, {STREAMS} streams (µs)", of_gateways(cpu))
    yield Line("Gateway: added to a paced chunk's p99 (ms)", of_gateways(p99, less=p99[DIRECT]))
    with three_ways(BIN / "a2akit", "demo-server", "--listen", "127.0.0.1:0") as servers:
        del servers[DIRECT]
        unpaced = [
            {name: micros(stream(server, 1000, 50)) for name, server in servers.items()}
            for _ in range(ROUNDS)
        ]
    yield Line("Gateway: CPU an unpaced chunk (µs)", of_gateways(medians(unpaced)))


def gateway() -> Iterator[Line]:
    """The CPU and the delay that `serve --proxy` adds to a send and to a chunk, beside nginx."""
    yield from sends()
    yield from chunks()
