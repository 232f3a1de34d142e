"""Installs the built packages in empty folders, and runs the README's agents as it says to.

`PACKAGES` names the folder of built files.
"""

import json
import os
import re
import select
import shlex
import subprocess
import sys
import tempfile
import tomllib
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = Path(os.environ["PACKAGES"]).resolve()
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
TIMEOUT_SECONDS = 120


def from_readme(language: str) -> tuple[str, str, str]:
    """The agent's source, the command that installs, and the command that runs it."""
    blocks = rf"```{language}\n(.*?)```\s+```sh\n([^\n]+)\n([^\n]+)\n```"
    (found,) = re.findall(blocks, (ROOT / "README.md").read_text(), re.DOTALL)
    source, install, start = found
    return source, install, start


class Installed(unittest.TestCase):
    def setUp(self) -> None:
        # The space shows that the worker's command is quoted.
        folder = self.enterContext(tempfile.TemporaryDirectory(prefix="my agent "))
        self.folder = Path(folder)
        # Nothing but the installed packages may provide the binary or the libraries.
        hidden = ("A2AKIT_", "A2ACLI_", "PYTHONPATH", "NODE_PATH")
        self.env = {key: it for key, it in os.environ.items() if not key.startswith(hidden)}
        self.env["PACKAGES"] = str(PACKAGES)
        self.set_path([it for it in os.get_exec_path() if not Path(it, "a2akit").exists()])

    def set_path(self, folders: list[str]) -> None:
        self.env["PATH"] = os.pathsep.join(folders)

    def shell(self, command: str) -> str:
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}{done.stderr}")
        return done.stdout

    @contextmanager
    def serving(self, start: str) -> Iterator[str]:
        command = [*shlex.split(start), "--listen", "127.0.0.1:0"]
        with subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, text=True
        ) as agent:
            try:
                assert agent.stdout
                ready, _, _ = select.select([agent.stdout], [], [], TIMEOUT_SECONDS)
                line = agent.stdout.readline() if ready else ""
                self.assertIn("http://127.0.0.1:", line)
                yield line.split()[-1]
            finally:
                agent.terminate()
        self.assertEqual(agent.returncode, 0)

    def check_agent(self, start: str, a2akit: str) -> None:
        self.assertEqual(self.shell(f"{a2akit} --version").split(), ["a2akit", VERSION])
        with self.serving(start) as url:

            def send(arguments: str) -> dict[str, Any]:
                reply = self.shell(f"{a2akit} send -a {url} -o json {arguments}")
                return dict(json.loads(reply)["task"])

            asked = send("Hello")
            self.assertEqual(asked["status"]["message"]["parts"], [{"text": "Which city?"}])
            answered = send(f"--task-id {asked['id']} Oslo")
            self.assertEqual(answered["status"]["state"], "TASK_STATE_COMPLETED")
            self.assertEqual(answered["artifacts"][0]["parts"], [{"text": "Oslo: sunny"}])
            print(self.shell(f"{a2akit} conformance -a {url}").splitlines()[-1], file=sys.stderr)

    def test_python(self) -> None:
        source, install, start = from_readme("python")
        (self.folder / "agent.py").write_text(source)
        self.shell(f"{shlex.quote(sys.executable)} -m venv venv")
        self.set_path([str(self.folder / "venv/bin"), self.env["PATH"]])
        self.shell(install)
        self.check_agent(start, "a2akit")

    def test_node(self) -> None:
        source, install, start = from_readme("js")
        (self.folder / "agent.js").write_text(source)
        self.shell("npm init --yes")
        self.shell(install)
        self.check_agent(start, "node_modules/.bin/a2akit")

        wrong = subprocess.run(
            [self.folder / "node_modules/.bin/a2akit", "--no-such-flag"], capture_output=True
        )
        self.assertEqual(wrong.returncode, 2, "the command must exit as the binary does")

        # The shipped types must take the agent and refuse a mistake, with no other package.
        typed = source.replace("(request, work)", "(request: Request, work: Work)")
        (self.folder / "typed.ts").write_text(
            f'import type {{ Request, Work }} from "a2akit-worker";\n{typed}'
            'import { Conversation } from "a2akit-worker/testing";\n'
            "// @ts-expect-error\n"
            '(await new Conversation(weather).send("Oslo")).txet;\n'
        )
        tsc = shlex.quote(str(ROOT / "sdk/node/node_modules/.bin/tsc"))
        self.shell(f"{tsc} --noEmit --strict --module nodenext typed.ts")

    def test_every_package_has_the_version_of_the_crates(self) -> None:
        built = [it.name for it in PACKAGES.iterdir()]
        self.assertEqual(len(built), 5, built)
        for name in built:
            self.assertIn(f"-{VERSION}", name)
        command = json.loads((ROOT / "packaging/npm/package.json").read_text())
        self.assertEqual(set(command["optionalDependencies"].values()), {VERSION})
