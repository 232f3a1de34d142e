"""`serve`, when a script is run by hand. A shell script stands in for the binary."""

import shlex
import subprocess
import tempfile
import unittest
import venv
from pathlib import Path

from hosts import HERE, PATIENCE_SECONDS

from a2akit_worker import serve

AGENT = "from a2akit_worker import serve\nserve(lambda request, work: 'hi')\n"


class ByHand(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        venv.create(self.folder / "venv", symlinks=True)
        self.python = str(self.folder / "venv/bin/python")
        (self.folder / "agent.py").write_text(AGENT)

    def binary(self, folder):
        """Makes one that prints its folder, and then its arguments."""
        path = self.folder / folder / "a2akit"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\nprintf '%s\\n' {folder} \"$@\"\n")
        path.chmod(0o755)
        return str(path)

    def run_python(self, *words, **variables):
        variables |= {"PYTHONPATH": str(HERE.parent / "src"), "PATH": str(self.folder / "path")}
        return subprocess.run(
            [self.python, *words],
            cwd=self.folder,
            env=variables,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def test_the_variable_comes_first_then_the_environment_then_the_path(self):
        self.binary("path")
        self.assertRegex(self.run_python("agent.py").stdout, "^path\n")
        self.binary("venv/bin")
        self.assertRegex(self.run_python("agent.py").stdout, "^venv/bin\n")
        named = self.binary("named")
        self.assertRegex(self.run_python("agent.py", A2AKIT_BINARY=named).stdout, "^named\n")

    def test_the_script_is_quoted_and_its_arguments_are_passed_on(self):
        self.binary("path")
        script = self.folder / "it's $(an) agent;.py"
        script.write_text(AGENT)
        _, *words = self.run_python(script.name, "--name", "A b").stdout.splitlines()
        worker = shlex.join([self.python, str(script)])
        self.assertEqual(words, ["serve", "--worker", worker, "--name", "A b"])

    def test_a_module_is_run_as_a_module(self):
        self.binary("path")
        worker = self.run_python("-m", "agent").stdout.splitlines()[-1]
        self.assertEqual(shlex.split(worker), [self.python, "-m", "agent"])

    def test_each_failure_says_what_to_do(self):
        named = self.binary("named")
        for ran, words in [
            (self.run_python("agent.py"), "pip install a2akit-cli"),
            (self.run_python("agent.py", A2AKIT_BINARY="gone"), "A2AKIT_BINARY is 'gone'"),
            (self.run_python("-c", AGENT, A2AKIT_BINARY=named), "call it from a file"),
        ]:
            with self.subTest(words):
                self.assertEqual(ran.returncode, 1)
                self.assertIn(words, ran.stderr)


class BadArguments(unittest.TestCase):
    def test_each_is_named(self):
        async def generator(request, work):
            yield "chunk"

        for agent, card, words in [
            ("shout", None, "not str"),
            (generator, None, "cannot yield"),
            (ByHand, None, "pass an instance"),
            (print, "card.json", "card takes a dict or an AgentCard"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(TypeError, words):
                serve(agent, card=card)
