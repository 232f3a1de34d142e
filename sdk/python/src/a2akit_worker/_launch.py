"""Starts the a2akit binary, with the running script as its worker."""

import os
import shlex
import shutil
import signal
import site
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NoReturn


def become_server() -> NoReturn:
    quote = _quote_for_cmd if sys.platform == "win32" else shlex.join
    command = [_find_binary(), "serve", "--worker", quote(_own_command()), *sys.argv[1:]]
    sys.stdout.flush()
    sys.stderr.flush()
    if sys.platform == "win32":
        # Windows cannot replace a process. The server gets Ctrl-C too, and this waits for it.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def _find_binary() -> str:
    if named := os.environ.get("A2AKIT_BINARY"):
        if found := shutil.which(named):
            return found
        sys.exit(f"A2AKIT_BINARY is {named!r}, which is not a program that can be run")
    scripts = sysconfig.get_path("scripts")
    if found := shutil.which("a2akit", path=scripts) or shutil.which("a2akit"):
        return found
    sys.exit(
        f"The a2akit binary is not in {scripts} or on PATH. "
        "Run `pip install a2akit-cli`, or set A2AKIT_BINARY to its path."
    )


def _own_command() -> list[str]:
    main = sys.modules["__main__"]
    if main.__spec__ and main.__spec__.name != "__main__":
        module = main.__spec__.name
        _keep_importable(module, main.__spec__.origin)
        typed = module.removesuffix(".__main__")
        return [sys.executable, "-m", module, *_worker_arguments(module, typed, f"-m{typed}")]
    # In a zip file or a folder, the program is what holds __main__.py.
    script = getattr(main, "__file__", "")
    program = os.path.dirname(script) if main.__spec__ else script
    if not os.path.exists(program):
        sys.exit("serve() runs its script again as a worker, so call it from a file")
    return [sys.executable, program, *_worker_arguments(sys.argv[0])]


def _keep_importable(module: str, file: str | None) -> None:
    """`python -m` looks in the current folder, and `--dir` gives the worker another."""
    if file is None:
        return
    root = str(Path(file).parents[module.count(".")])
    if root not in site.getsitepackages():
        earlier = os.environ.get("PYTHONPATH")
        os.environ["PYTHONPATH"] = f"{root}{os.pathsep}{earlier}" if earlier else root


def _worker_arguments(*program_names: str) -> list[str]:
    """The arguments as they were typed, if the script took options of its own out of them.

    Otherwise they are all the server's. They may hold its secrets, so the worker gets none.
    """
    for index, word in enumerate(sys.orig_argv[1:], start=1):
        if word in program_names:
            typed = sys.orig_argv[index + 1 :]
            return [] if typed == sys.argv[1:] else typed
    return []


def _quote_for_cmd(words: list[str]) -> str:
    """cmd expands %NAME% even between quotes, but only once. So each word goes in a variable."""
    variables = {f"A2AKIT_WORKER_WORD_{index}": word for index, word in enumerate(words)}
    os.environ.update(variables)
    # If a command begins with a quote, cmd removes its first and last.
    return "@" + " ".join(f'"%{name}%"' for name in variables)
