"""The examples and promises of docs/workers.md, through the real binary."""

import asyncio
import os
import re
import signal
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hosts import AGENTS, PATIENCE_SECONDS, REPOSITORY, Server, state, text, wait_until

from a2akit_worker.testing import Conversation

GUIDE = (REPOSITORY / "docs/workers.md").read_text(encoding="utf-8")


def example(name):
    """The block that defines this function."""
    blocks = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
    [block] = [block for block in blocks if f"def {name}(" in block]
    return block


class Examples(unittest.TestCase):
    def run_script(self, source, *flags):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.script = Path(folder.name, "it's an agent.py")
        self.script.write_text(source)
        server = Server(self.script, *flags)
        self.addCleanup(server.close)
        return server

    def serve(self, name):
        """Serves an example, in a script that notes its process id."""
        return self.run_script(
            f"{example(name)}\n"
            "import os, pathlib, a2akit_worker\n"
            "pathlib.Path(__file__ + '.pid').write_text(str(os.getpid()))\n"
            f"a2akit_worker.serve({name}, card={{'defaultInputModes': ['*/*']}})\n"
        )

    def kill_the_worker(self):
        noted = Path(f"{self.script}.pid")
        pid = noted.read_text()
        os.kill(int(pid), signal.SIGKILL)
        wait_until(lambda: noted.read_text() not in (pid, ""))

    def test_shout(self):
        server = self.run_script(example("shout"), "--workers", "2")
        self.assertEqual(server.card()["name"], "Shout")
        send = [os.environ["A2AKIT_BINARY"], "send", "--quiet", "-a", server.url, "hello"]
        said = subprocess.check_output(send, text=True, timeout=PATIENCE_SECONDS)
        self.assertEqual(said.strip(), "HELLO")

    def test_weather_is_answered_in_another_process(self):
        server = self.serve("weather")
        asked = server.send("Oslo")["task"]
        self.assertEqual(state(asked), "INPUT_REQUIRED")
        self.kill_the_worker()
        done = server.send("Monday", to=asked)["task"]
        self.assertEqual(state(done), "COMPLETED")
        self.assertEqual(text(done["artifacts"][0]), "Oslo, Monday: sunny")

    def test_sizes(self):
        task = self.serve("sizes").send("Weigh", {"raw": "//4=", "filename": "f"})["task"]
        expected = [{"text": "Sizes:"}, {"data": {"f": 2}}, {"raw": "b2s=", "filename": "ok.txt"}]
        self.assertEqual([artifact["parts"] for artifact in task["artifacts"]], [expected])

    def test_count_outlives_its_worker(self):
        server = self.serve("count")
        first = server.send("2")["message"]
        self.kill_the_worker()
        second = server.send("3", context=first["contextId"])["message"]
        self.assertEqual(text(second), "5, after 1 messages")

    def test_turns_of_one_context_overlap_and_one_save_wins(self):
        server = self.run_script(
            "import threading, a2akit_worker\n"
            "both_have_read = threading.Barrier(2)\n"
            "def add(request, work):\n"
            "    seen = work.saved_context() or ''\n"
            "    if request.text != 'read':\n"
            "        both_have_read.wait()\n"
            "        work.save_context(seen + request.text)\n"
            "    return work.reply(f'[{seen}]')\n"
            "a2akit_worker.serve(add)\n"
        )

        def send(words):
            return text(server.send(words, context="shared")["message"])

        with ThreadPoolExecutor() as threads:
            self.assertEqual(list(threads.map(send, "ab")), ["[]", "[]"])
        self.assertIn(send("read"), ["[a]", "[b]"])

    def test_text_and_append_make_artifacts_of_their_own(self):
        server = self.run_script(
            "import a2akit_worker\n"
            "def write(request, work):\n"
            "    work.text('a', last=True)\n"
            "    work.artifact('output', 'b')\n"
            "    work.append('unknown', 'c')\n"
            "a2akit_worker.serve(write)\n"
        )
        artifacts = server.send("go")["task"]["artifacts"]
        self.assertEqual(
            [(artifact.get("name"), text(artifact)) for artifact in artifacts],
            [("output", "a"), ("output", "b"), (None, "c")],
        )

    def test_remind(self):
        task = self.serve("remind").send("0.1")["task"]
        self.assertEqual(text(task["artifacts"][0]), "Time is up")

    def test_spell(self):
        events = self.serve("spell").stream("abc")
        chunks = [each["artifactUpdate"]["artifact"] for each in events if "artifactUpdate" in each]
        self.assertEqual([text(chunk) for chunk in chunks if text(chunk)], ["a", "b", "c"])

    def test_with_no_server(self):
        names = {}
        exec(example("weather") + example("test_weather") + example("remind"), names)
        asyncio.run(names["test_weather"]())
        talk = Conversation(names["remind"])
        self.assertEqual(asyncio.run(talk.send("3600")).wake_after, 3600)
        self.assertEqual(asyncio.run(talk.timer()).text, "Time is up")


class Promises(unittest.TestCase):
    def setUp(self):
        self.serve()

    def serve(self, *flags):
        self.server = Server(AGENTS / "tricks.py", "--bearer", "token=ann", *flags, token="token")
        self.addCleanup(self.server.close)

    def expect_in_log(self, words):
        wait_until(lambda: words in self.server.log())

    def test_each_ending(self):
        def end(how, **fields):
            return self.server.send("ends", metadata={"how": how, **fields})

        for how, started, expected in [
            ("complete", False, "COMPLETED"),
            ("fail", False, "FAILED"),
            ("reject", False, "REJECTED"),
            ("cancel", False, "CANCELED"),
            ("require_auth", False, "AUTH_REQUIRED"),
            ("reply", True, "COMPLETED"),
            ("refuse", True, "FAILED"),
        ]:
            with self.subTest(how):
                task = end(how, start=started)["task"]
                self.assertEqual(state(task), expected)
                self.assertIn("Why", text(task["status"]["message"]))
        self.assertEqual(text(end("reply")["message"]), "Why")
        self.assertEqual(end("refuse")["error"]["code"], -32602)
        self.assertEqual(end("refuse", options={"code": -32004})["error"]["code"], -32004)

    def test_a_returned_string_reaches_the_caller(self):
        for trick in ["answer", "chunks_then_answer", "last_chunk_then_answer"]:
            with self.subTest(trick):
                task = self.server.send(trick)["task"]
                self.assertEqual("".join(map(text, task["artifacts"])), "forty-two")

    def test_a_traceback_and_prints_go_only_to_the_log(self):
        task = self.server.send("crash")["task"]
        self.assertEqual(state(task), "FAILED")
        self.assertNotIn("secret", str(task))
        self.expect_in_log("in crash")
        self.assertEqual(text(self.server.send("noisy")["message"]), "quiet")
        self.expect_in_log("from print")

    def test_the_host_takes_every_update(self):
        task = self.server.send("updates")["task"]
        self.assertEqual((state(task), task["metadata"]["unit"]), ("COMPLETED", "celsius"))
        self.assertEqual([len(artifact["parts"]) for artifact in task["artifacts"]], [1, 3])

    def test_the_request_has_the_caller(self):
        seen = self.server.send("describe")["message"]["parts"][0]["data"]
        self.assertEqual(seen["caller"][0], "ann")
        self.assertEqual(seen["turn"], [True, "message", None, None, 1])

    def test_a_long_stream_is_whole(self):
        [artifact] = self.server.send("flood")["task"]["artifacts"]
        self.assertEqual(text(artifact).split(), [str(index) for index in range(50_000)])

    def test_a_workers_death_fails_its_task_and_another_takes_the_next(self):
        self.assertEqual(state(self.server.send("dies")["task"]), "FAILED")
        self.assertEqual(state(self.server.send("answer")["task"]), "COMPLETED")

    def test_a_cancel_is_raised(self):
        self.server.call("CancelTask", {"id": self.server.begin("hang")})
        self.expect_in_log("cleaned up True")

    def test_a_timeout_is_raised(self):
        self.serve("--timeout", "1")
        self.assertEqual(state(self.server.send("hang")["task"]), "FAILED")
        self.expect_in_log("cleaned up True")
