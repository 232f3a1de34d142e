"""Executors of both official SDKs, through the real binary."""

import os
import subprocess
import unittest
from pathlib import Path

from hosts import AGENTS, PATIENCE_SECONDS, REPOSITORY, Server, state, text, wait_until

INSTALLED = Path(os.environ.get("A2AKIT_INTEROP_DIR") or REPOSITORY / "target/interop").resolve()
CONVERSATION = """
import asyncio, runpy, sys
from a2akit_worker.testing import Conversation

talk = Conversation(runpy.run_path(sys.argv[1])["Executor"]())
print(asyncio.run(talk.send("ask")).state)
print(asyncio.run(talk.send("Oslo")).artifacts["seen"][0].data["question"])
"""


class Executors:
    version = None

    @classmethod
    def setUpClass(cls):
        cls.script = AGENTS / f"executor_{cls.version.replace('.', '_')}.py"
        cls.python = INSTALLED / f"python-{cls.version}/bin/python"
        cls.server = Server(cls.script, "--bearer", "token=ann", python=cls.python, token="token")
        cls.addClassCleanup(cls.server.close)

    def test_the_card_is_the_agents_with_our_interfaces(self):
        card = self.server.card()
        self.assertEqual((card["name"], card["version"]), ("Scripted", "7"))
        self.assertEqual([skill["id"] for skill in card["skills"]], ["act"])
        self.assertEqual(card["defaultInputModes"], ["text", "*/*"])
        self.assertTrue(card["capabilities"]["streaming"])
        self.assertNotIn("old.test", str(card))
        self.assertNotIn("oldLogin", str(card))
        wait_until(lambda: "the security in the agent's card is ignored" in self.server.log())

    def test_a_conversation_runs_it_with_no_server(self):
        said = subprocess.check_output(
            [self.python, "-c", CONVERSATION, self.script],
            cwd=AGENTS,
            env={"PYTHONPATH": str(REPOSITORY / "sdk/python/src")},
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        self.assertEqual(said.splitlines(), ["INPUT_REQUIRED", "Which city?"])

    def test_a_direct_reply_makes_no_task(self):
        self.assertEqual(text(self.server.send("reply")["message"]), "Direct")

    def test_every_kind_of_part_comes_back_unchanged(self):
        parts = [
            {"text": "é", "mediaType": "text/markdown", "metadata": {"k": "v"}},
            {"data": {"list": [1, None, "two"], "nothing": None}},
            {"data": ["no object"], "filename": "list.json"},
            {"raw": "//4=", "filename": "f.bin", "mediaType": "image/png"},
            {"url": "https://example.com/f", "mediaType": "text/plain"},
        ]
        [artifact] = self.server.send("echo", *parts)["task"]["artifacts"]
        self.assertEqual(artifact["parts"][1:], parts)

    def test_chunks_and_metadata_are_relayed(self):
        first, *events = self.server.stream("chunks")
        chunks = [event["artifactUpdate"] for event in events if "artifactUpdate" in event]
        self.assertEqual(
            [(text(each["artifact"]), "append" in each, "lastChunk" in each) for each in chunks],
            [("a", False, False), ("b", True, False), ("c", True, True)],
        )
        statuses = [event["statusUpdate"] for event in events if "statusUpdate" in event]
        self.assertEqual(text(statuses[-2]["status"]["message"]), "Busy")
        self.assertEqual(statuses[-2]["metadata"], {"step": "one"})

        task = self.server.task(first["task"]["id"])
        self.assertEqual((state(task), text(task["status"]["message"])), ("COMPLETED", "Done"))
        self.assertEqual(task["metadata"], {"step": "one"})
        [artifact] = task["artifacts"]
        self.assertEqual((text(artifact), artifact["metadata"]), ("abc", {"m": "n"}))

    def test_a_follow_up_sees_the_task_as_it_paused(self):
        asked = self.server.send("ask")["task"]
        self.assertEqual(state(asked), "INPUT_REQUIRED")
        done = self.server.send("Oslo", to=asked)["task"]
        self.assertEqual(state(done), "COMPLETED")
        _, seen = done["artifacts"]
        expected = {
            "paused": True,
            "question": "Which city?",
            "history": ["ask", "Which city?", "Oslo"],
            "artifacts": ["draft"],
            "answer": "Oslo",
        }
        self.assertEqual(seen["parts"], [{"data": expected}])

    def test_the_context_has_the_caller_and_the_call(self):
        modes = {"acceptedOutputModes": ["application/json"]}
        task = self.server.send("describe", metadata={"k": "v"}, configuration=modes)["task"]
        expected = {
            "user": ["ann", True],
            "subject": "ann",
            "metadata": {"k": "v"},
            "modes": ["application/json"],
        }
        self.assertEqual(task["artifacts"][0]["parts"], [{"data": expected}])

    def test_a_cancel_calls_cancel_and_then_interrupts_execute(self):
        task_id = self.server.begin("hang")
        self.assertEqual(state(self.server.call("CancelTask", {"id": task_id})), "CANCELED")
        expected = f"cancel:{task_id} interrupted:{task_id}"
        wait_until(lambda: expected in text(self.server.send("calls")["message"]))

    def test_a_paused_task_is_canceled_without_the_executor(self):
        task_id = self.server.send("ask")["task"]["id"]
        self.assertEqual(state(self.server.call("CancelTask", {"id": task_id})), "CANCELED")
        self.assertNotIn(task_id, text(self.server.send("calls")["message"]))

    def test_a_pause_inside_execute_is_shown_as_progress(self):
        task_id = self.server.begin("sign_in")
        message = wait_until(lambda: self.server.task(task_id)["status"].get("message"))
        self.assertEqual(text(message), "Open the link")
        self.assertEqual(state(self.server.task(task_id)), "WORKING")

    def test_a_whole_task_brings_its_artifacts(self):
        task = self.server.send("whole")["task"]
        self.assertEqual((state(task), text(task["artifacts"][0])), ("COMPLETED", "All at once"))

    def test_how_a_task_ends(self):
        for name, expected in [
            ("resumes", "COMPLETED"),
            ("unfinished", "COMPLETED"),
            ("unfinished_cycle", "COMPLETED"),
            ("late_question", "INPUT_REQUIRED"),
            ("reject", "REJECTED"),
            ("crash", "FAILED"),
        ]:
            with self.subTest(name):
                task = self.server.send(name)["task"]
                self.assertEqual(state(task), expected)
                self.assertNotIn("secret", str(task))

    def test_events_from_the_background_are_delivered(self):
        task = self.server.send("late")["task"]
        self.assertEqual((state(task), text(task["artifacts"][0])), ("COMPLETED", "late"))

    def test_a_task_whose_queue_is_kept_stays_open_until_it_is_canceled(self):
        task_id = self.server.begin("keeps_queue")
        self.assertEqual(state(self.server.call("CancelTask", {"id": task_id})), "CANCELED")
        wait_until(lambda: f"cancel:{task_id}" in text(self.server.send("calls")["message"]))

    def test_an_event_after_the_end_is_logged(self):
        task = self.server.send("too_late")["task"]
        wait_until(lambda: f"published after task {task['id']} had ended" in self.server.log())
        self.assertNotIn("artifacts", self.server.task(task["id"]))

    def test_a_protocol_error_reaches_the_caller(self):
        error = self.server.send("refuse")["error"]
        self.assertEqual(error["code"], -32004)
        self.assertIn("Not here", error["message"])

    def test_an_executor_that_publishes_nothing_fails(self):
        self.assertEqual(state(self.server.send("silent")["task"]), "FAILED")
        wait_until(lambda: "without publishing" in self.server.log())


class Current(Executors, unittest.TestCase):
    version = "1.0"


class Old(Executors, unittest.TestCase):
    version = "0.3"
