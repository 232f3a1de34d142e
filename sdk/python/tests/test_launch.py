"""`serve`, when a script is run by hand. A shell script stands in for the binary."""

import asyncio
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

    def test_a_script_that_takes_options_gets_them_again_as_a_worker(self):
        self.binary("path")
        (self.folder / "agent.py").write_text(f"import sys\ndel sys.argv[1:3]\n{AGENT}")
        typed = ["--model", "it's big", "--name", "A"]
        for program in [["agent.py"], ["-X", "utf8", "-m", "agent"]]:
            with self.subTest(program):
                _, _, _, worker, *flags = self.run_python(*program, *typed).stdout.splitlines()
                self.assertEqual((shlex.split(worker)[-4:], flags), (typed, ["--name", "A"]))

    def test_a_package_is_found_from_another_folder(self):
        # This binary runs the worker's command in another folder, as `--dir` does.
        Path(self.binary("path")).write_text('#!/bin/sh\ncd venv\nexport MARK=1\neval "exec $3"\n')
        (self.folder / "pkg").mkdir()
        (self.folder / "pkg/__main__.py").write_text(
            f"import os\nif 'MARK' in os.environ: raise SystemExit('found')\n{AGENT}"
        )
        self.assertEqual(self.run_python("-m", "pkg").stderr, "found\n")

    def test_a_spawned_process_asks_for_the_main_guard(self):
        (self.folder / "agent.py").write_text(
            "import multiprocessing\n"
            "if __name__ == '__main__':\n"
            "    child = multiprocessing.get_context('spawn').Process(target=print)\n"
            "    child.start()\n"
            "    raise SystemExit(child.join())\n" + AGENT
        )
        self.assertIn('under `if __name__ == "__main__":`', self.run_python("agent.py").stderr)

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
    def test_a_running_event_loop_is_named(self):
        async def main():
            # Without the check, this agent raises another error, and so starts no server.
            serve("shout")

        with self.assertRaisesRegex(RuntimeError, "its own event loop"):
            asyncio.run(main())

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
