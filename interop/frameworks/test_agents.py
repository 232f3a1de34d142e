"""a2akit calls each framework's agent, directly and through `serve --proxy`, and hosts some."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial, wraps
from pathlib import Path
from typing import Any, TypeVar

import launch
from launch import A2AKIT, MODEL, PATIENCE_SECONDS, wait_until
from model import ANSWER, Json
from run import child

Case = TypeVar("Case", bound="Agent")


def a2akit(url: str, *words: str) -> str:
    command = [str(A2AKIT), *words, "--agent-card", url]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    if ran.returncode:
        raise AssertionError(f"{words} exited with {ran.returncode}: {ran.stdout}{ran.stderr}")
    return ran.stdout


def send(url: str, *words: str) -> Json:
    """Sends a message, and returns its task."""
    return dict(json.loads(a2akit(url, "send", "-o", "json", *words))["task"])


def begin(url: str, prompt: str) -> Json:
    """Starts a task, and leaves it running. It streams, since LangGraph ignores `--async`."""
    command = [str(A2AKIT), "send", "--stream", "-o", "json", prompt, "--agent-card", url]
    with tempfile.NamedTemporaryFile("w") as events, child(command, events) as sender:
        printed = Path(events.name).read_text
        wait_until("a task is printed", lambda: "\n" in printed() or sender.poll() is not None)
        return dict(json.loads(printed().splitlines()[0])["task"])


def unique(prompt: str) -> str:
    """A prompt whose calls the model counts apart from all others."""
    return f"{prompt} {uuid.uuid4().hex}"


def question_data(task: Json) -> Any:  # noqa: ANN401
    return next(part["data"] for part in task["status"]["message"]["parts"] if "data" in part)


def both_ways(check: Callable[[Case, str], None]) -> Callable[[Case], None]:
    """Makes a test that runs `check` on the agent's URL, and on a proxy's unless we host it."""

    @wraps(check)
    def test(self: Case) -> None:
        with self.subTest("directly"):
            check(self, self.url)
        if isinstance(self, Worker):
            return
        with self.subTest("through the proxy"), launch.serve("--proxy", self.url) as proxy:
            check(self, proxy)

    return test


class Agent(unittest.TestCase):
    """What every framework's agent does."""

    start: Callable[[], AbstractContextManager[str]]
    url: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.url = cls.enterClassContext(cls.start())

    def assert_state(self, task: Json, state: str) -> None:
        self.assertEqual(task["status"]["state"], f"TASK_STATE_{state}", task)

    @both_ways
    def test_a_send_prints_the_answer_once_and_runs_once(self, url: str) -> None:
        prompt = unique("Count")
        self.assertEqual(a2akit(url, "send", "--quiet", prompt).strip(), ANSWER)
        self.assertEqual(MODEL.calls[prompt], 1)

    @both_ways
    def test_a_stream_is_a_task_and_its_updates(self, url: str) -> None:
        lines = a2akit(url, "send", "--stream", "-o", "json", "Count").splitlines()
        first, *updates, last = map(json.loads, lines)
        self.assertIn("task", first)
        self.assertTrue(updates)
        self.assert_state(last["statusUpdate"], "COMPLETED")

    @both_ways
    def test_a_stream_prints_the_answer_once(self, url: str) -> None:
        self.assertEqual(a2akit(url, "send", "--stream", "--quiet", "Count").strip(), ANSWER)


class Storing(Agent):
    """An agent that keeps its tasks."""

    @both_ways
    def test_a_task_is_read_again(self, url: str) -> None:
        stored = a2akit(url, "task", "get", "--quiet", send(url, "Count")["id"])
        self.assertEqual(stored.strip(), ANSWER)


class Asking(Storing):
    """An agent that can ask a question."""

    def answer_flags(self, task: Json, text: str) -> list[str]:
        return ["--text", text]

    @both_ways
    def test_a_question_takes_its_answer(self, url: str) -> None:
        prompt = unique("Use the tool")
        asked = send(url, prompt)
        self.assert_state(asked, "INPUT_REQUIRED")
        self.assertIn(prompt, json.dumps([asked["status"], asked.get("artifacts")]))
        done = send(url, "--task-id", asked["id"], *self.answer_flags(asked, "Paris"))
        self.assert_state(done, "COMPLETED")
        self.assertEqual(done["id"], asked["id"])
        said = "".join(part.get("text", "") for part in done["artifacts"][-1]["parts"])
        self.assertRegex(said, "^The tool said: .*Paris")


class Cancelable(Storing):
    """An agent that can be canceled."""

    @both_ways
    def test_a_cancel_stops_the_call_to_the_model(self, url: str) -> None:
        prompt = unique("Wait")
        task = begin(url, prompt)
        wait_until("the model is called", lambda: MODEL.calls[prompt])
        canceled = json.loads(a2akit(url, "task", "cancel", "-o", "json", task["id"]))
        self.assert_state(canceled, "CANCELED")
        wait_until("the agent hangs up on the model", lambda: prompt in MODEL.abandoned)


class Adk(Asking, Cancelable):
    start = partial(launch.agent, "adk")

    def answer_flags(self, task: Json, text: str) -> list[str]:
        call = question_data(task)
        data = {"id": call["id"], "name": call["name"], "response": {"result": text}}
        part = ["--data", json.dumps(data), "--part-metadata", '{"adk_type": "function_response"}']
        return ["--context-id", task["contextId"], *part]

    @both_ways
    def test_the_task_has_its_metadata(self, url: str) -> None:
        stored = a2akit(url, "task", "get", "-o", "json", send(url, "Count")["id"])
        self.assertEqual(json.loads(stored)["metadata"]["adk_app_name"], "helper")


class Strands(Asking, Cancelable):
    start = partial(launch.agent, "strands")

    def answer_flags(self, task: Json, text: str) -> list[str]:
        [interrupt] = question_data(task)["interrupts"]
        data = {"interruptResponse": {"interruptId": interrupt["interruptId"], "response": text}}
        return ["--context-id", task["contextId"], "--data", json.dumps(data)]


class StrandsCompliant(Strands):
    start = partial(launch.agent, "strands", "compliant")


class PydanticAi(Storing):
    start = partial(launch.agent, "pydantic")


class Microsoft(Cancelable):
    start = partial(launch.agent, "microsoft")


class MicrosoftUnstreamed(Cancelable):
    start = partial(launch.agent, "microsoft", "unstreamed")


class LangGraph(Asking, Cancelable):
    start = partial(launch.langgraph_agent)

    def answer_flags(self, task: Json, text: str) -> list[str]:
        return ["--context-id", task["contextId"], "--text", text]

    @both_ways
    def test_a_task_is_read_again(self, url: str) -> None:
        """Its stored task has no artifact, so the answer is in the history."""
        stored = a2akit(url, "task", "get", "--verbose", send(url, "Count")["id"])
        self.assertIn(ANSWER, stored)


class Agno(Agent):
    """The address in its card takes only a streaming send."""

    start = partial(launch.agent, "agno", path="/a2a/agents/helper")


class Worker(Agent):
    """An agent that `serve --worker` hosts."""

    framework: str
    pid_file: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.pid_file = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "pid")
        cls.url = cls.enterClassContext(launch.worker(cls.framework, cls.pid_file))

    def remembers(self, task: Json) -> bool:
        """Whether the model is shown this task's prompt with the context's next one."""
        prompt = unique("Count")
        self.assert_state(send(self.url, "--context-id", task["contextId"], prompt), "COMPLETED")
        return task["history"][0]["parts"][0]["text"] in MODEL.chats[prompt]

    def kill_the_worker(self) -> None:
        pid = self.pid_file.read_text()
        os.kill(int(pid), signal.SIGKILL)
        wait_until("another worker starts", lambda: self.pid_file.read_text() not in (pid, ""))

    def test_it_answers_on_each_binding_and_in_both_versions(self) -> None:
        for binding, version in [("jsonrpc", "0.3"), ("rest", "1.0"), ("grpc", "1.0")]:
            with self.subTest(binding):
                flags = ["--transport", binding, "--a2a-version", version]
                said = a2akit(self.url, "send", "--quiet", *flags, "Count")
                self.assertEqual(said.strip(), ANSWER)


class AdkWorker(Worker, Adk):
    framework = "adk"

    def test_it_remembers_the_chat(self) -> None:
        self.assertTrue(self.remembers(send(self.url, unique("Count"))))


class StrandsWorker(Worker, Strands):
    framework = "strands"

    def test_the_chat_is_lost_with_the_worker_and_the_task_is_not(self) -> None:
        task = send(self.url, unique("Count"))
        self.assertTrue(self.remembers(task))
        self.kill_the_worker()
        self.assertFalse(self.remembers(task))
        self.assertEqual(a2akit(self.url, "task", "get", "--quiet", task["id"]).strip(), ANSWER)


class MicrosoftWorker(Worker, Cancelable):
    framework = "microsoft"

    def test_it_remembers_nothing(self) -> None:
        self.assertFalse(self.remembers(send(self.url, unique("Count"))))


class PydanticAiWorker(Worker, Cancelable):
    framework = "pydantic"

    def test_the_chat_outlives_the_worker(self) -> None:
        task = send(self.url, unique("Count"))
        self.kill_the_worker()
        self.assertTrue(self.remembers(task))


def load_tests(loader: unittest.TestLoader, *_: object) -> unittest.TestSuite:
    """Leaves out the base classes, which have no agent to start."""
    cases = [
        case for case in globals().values() if hasattr(case, "start") or hasattr(case, "framework")
    ]
    return unittest.TestSuite(map(loader.loadTestsFromTestCase, cases))
