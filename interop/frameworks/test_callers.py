"""Each framework calls a program that `serve --exec` hosts, and gets its whole answer."""

import subprocess
import unittest

import launch

# It answers in two writes, too far apart to be one chunk.
SLOW = "tr a-z A-Z; sleep 0.5; printf ' and more'"


class Callers(unittest.TestCase):
    def call(self, framework: str, *words: str) -> str:
        command = [launch.installed(framework, "python"), launch.HERE / framework / "caller.py"]
        ran = subprocess.run(
            [*map(str, command), *words],
            env=launch.environment(),
            capture_output=True,
            text=True,
            timeout=launch.PATIENCE_SECONDS,
        )
        self.assertEqual(ran.returncode, 0, ran.stderr)
        return ran.stdout

    def serve(self, *flags: str) -> str:
        return self.enterContext(launch.serve(*flags))

    def test_adk_remote_agent_by_the_card_with_only_http(self) -> None:
        card = self.serve("--exec", SLOW, "--join") + "/.well-known/agent.json"
        self.assertEqual(self.call("adk", card, "hello", "agent"), "HELLO and more")

    def test_adk_agent_tool_by_the_card_of_one_binding(self) -> None:
        url = self.serve("--exec", SLOW, "--join", "--transport", "jsonrpc")
        said = self.call("adk", f"{url}/.well-known/agent-card.json", "Use it", "tool")
        self.assertRegex(said, "^The tool said: .*USE IT and more")

    def test_adk_needs_no_join_for_a_program_that_answers_at_once(self) -> None:
        card = self.serve("--exec", "tr a-z A-Z") + "/.well-known/agent.json"
        self.assertRegex(self.call("adk", card, "Use it", "tool"), "^The tool said: .*USE IT")

    def test_strands(self) -> None:
        for flags in [[], ["--join"]]:
            with self.subTest(flags):
                url = self.serve("--exec", SLOW, *flags)
                self.assertEqual(self.call("strands", url, "hello"), "HELLO and more")

    def test_pydantic_ai(self) -> None:
        said = self.call("pydantic", self.serve("--exec", SLOW), "Use it")
        self.assertEqual(said, "The tool said: USE IT and more")

    def test_microsoft(self) -> None:
        url = self.serve("--exec", SLOW)
        self.assertEqual(self.call("microsoft", url, "hello"), "HELLO and more")

    def test_langgraph(self) -> None:
        url = self.serve("--exec", SLOW)
        self.assertEqual(self.call("langgraph", url, "hello"), "HELLO and more")
