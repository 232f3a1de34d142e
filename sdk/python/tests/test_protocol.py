"""The lines that a worker writes, with the test as its host."""

import signal
import unittest

from hosts import PATIENCE_SECONDS, FakeHost, wait_until


class Case(unittest.TestCase):
    script = "tricks.py"

    def setUp(self):
        self.host = FakeHost(self.script)
        self.addCleanup(self.host.close)

    def expect(self, turn, *lines):
        self.assertEqual(self.host.take(turn, len(lines)), list(lines))

    def expect_in_log(self, words):
        wait_until(lambda: words in self.host.log())


class Lines(Case):
    def test_ready_has_the_card_and_a_line_of_its_own(self):
        card = {"name": "Tricks", "description": "Does tricks", "version": "2"}
        self.assertEqual(self.host.ready, {"protocol": 1, "card": card})

    def test_unknown_lines_and_turns_are_ignored(self):
        self.host.write({"news": 1}, {"turn": 99, "credit": 5}, {"turn": 99, "cancel": {}})
        self.assertEqual(self.host.ping(), [])

    def test_a_returned_string_is_the_last_chunk(self):
        turn = self.host.begin("chunks_then_answer")
        self.expect(turn, {"text": "forty-"}, {"text": "two", "last": True}, {"complete": None})

    def test_every_update(self):
        artifact = {"artifactId": "a", "name": "a", "description": "d", "metadata": {"m": 1}}
        file = {"raw": "//4=", "filename": "f.bin", "mediaType": "image/png"}
        self.expect(
            self.host.begin("updates"),
            {"taskMetadata": {"unit": "celsius"}},
            {"start": {}},
            {"status": "Looking", "metadata": {"step": 1}},
            {"text": "é\n", "last": True},
            {"artifact": artifact | {"parts": [{"text": "x"}, {"data": [1]}]}, "last": False},
            {"append": {"artifactId": "a", "parts": [file]}, "last": True, "metadata": {"e": 1}},
            {"save": None},
            {"saveContext": {"n": 1}},
            {"complete": "Done", "metadata": {"cost": 2}},
        )

    def test_every_ending(self):
        timer = {"wake_after": 1.5}
        for how, options, line in [
            ("fail", {}, {"fail": "Why"}),
            ("reject", {}, {"reject": "Why"}),
            ("cancel", {}, {"canceled": "Why"}),
            ("ask", timer, {"ask": "Why", "afterSeconds": 1.5}),
            ("require_auth", {}, {"requireAuth": "Why"}),
            ("wait", timer, {"wait": {"status": "Why", "afterSeconds": 1.5}}),
            ("reply", {}, {"reply": "Why"}),
            ("refuse", {}, {"refuse": {"code": -32602, "message": "Why"}}),
            ("refuse", {"code": -32004}, {"refuse": {"code": -32004, "message": "Why"}}),
        ]:
            with self.subTest(how):
                turn = self.host.begin("ends", metadata={"how": how, "options": options})
                self.expect(turn, line)

    def test_the_request_has_all_of_a_run_that_spans_many_reads(self):
        parts = [{"raw": "////" * 100_000, "filename": "big"}, {"url": "u"}, {"data": None}]
        turn = self.host.begin(
            "describe",
            message={"parts": [{"text": "describe"}, *parts]},
            caller={"subject": "ann", "scopes": ["read"], "scheme": "jwt", "claims": {"c": 1}},
            firstTurn=False,
            cause="signal",
            signal=True,
            saved=[1],
            attempt=2,
            tenant="shop",
            metadata={"k": "v"},
            extensions=["urn:x"],
            acceptedOutputModes=["text/plain"],
            trace={"traceparent": "00-1"},
        )
        seen = {
            "ids": ["t", "c"],
            "caller": ["ann", ["read"], "jwt", {"c": 1}],
            "turn": [False, "signal", True, [1], 2],
            "call": ["shop", {"k": "v"}, ["urn:x"]],
            "modes": ["text/plain"],
            "trace": {"traceparent": "00-1"},
        }
        self.expect(turn, {"reply": [{"data": seen}, *parts]})

    def test_answers_go_to_fetches_in_order(self):
        turn = self.host.begin("read")
        asked = [{"task": {}}, {"savedContext": {}}, {"earlierExchanges": {"limit": 3}}]
        self.expect(turn, *({"fetch": each} for each in asked))
        self.host.write(*({"turn": turn, "fetched": each} for each in [{"id": "t"}, None, []]))
        self.expect(turn, {"reply": [{"data": [{"id": "t"}, None, []]}]})

    def test_an_abandoned_fetch_keeps_its_place(self):
        turn = self.host.begin("impatient")
        self.host.take(turn, 2)
        self.host.write({"turn": turn, "fetched": {}}, {"turn": turn, "fetched": "second"})
        self.expect(turn, {"text": "second", "last": True})

    def test_nothing_else_can_write_to_the_protocol_or_read_from_it(self):
        self.expect(self.host.begin("noisy"), {"reply": "quiet"})
        for words in ["from print", "from the descriptor", "from C", "child read ['', None]"]:
            self.assertIn(words, self.host.log())


class Failures(Case):
    def test_an_exception_fails_its_turn_and_logs_its_traceback(self):
        _, ending = self.host.take(self.host.begin("crash"), 2)
        self.assertIn("the secret", ending["error"])
        self.assertRegex(self.host.log(), r'(?s)Traceback.*tricks.py", line \d+, in crash')

    def test_each_mistake_is_named_and_fails_only_its_turn(self):
        for trick, words in [
            ("exits", "SystemExit(3)"),
            ("cancels_itself", "CancelledError"),
            ("returns_number", "not int"),
            ("writes_dict", "Part(data=...)"),
            ("writes_nan", "not JSON compliant"),
            ("writes_surrogate", "surrogates not allowed"),
            ("writes_too_much", "32 MiB"),
        ]:
            with self.subTest(trick):
                [ending] = self.host.take(self.host.begin(trick))
                self.assertIn(words, ending["error"])

    def test_work_cannot_be_used_after_its_turn(self):
        self.expect(self.host.begin("leave_stray"), {"complete": None})
        [ending] = self.host.take(self.host.begin("use_stray"))
        self.assertIn("this turn has ended", ending["error"])


class Credit(Case):
    # The bytes in each chunk of the trick `ten`.
    LINE = len('{"turn":1,"text":""}\n') + 100

    def test_a_turn_stops_at_its_credit_and_holds_up_no_other(self):
        slow = self.host.begin("ten", credit=3 * self.LINE)
        self.host.take(slow, 3)
        self.host.take(self.host.begin("answer"), 2)
        self.assertEqual(self.host.ping(), [])

        self.host.write({"turn": slow, "credit": 7 * self.LINE})
        self.expect(slow, *[{"text": "é" * 50}] * 7, {"complete": None})

    def test_a_cancel_wakes_a_turn_that_has_none(self):
        turn = self.host.begin("ten", credit=1)
        self.host.take(turn)
        self.host.write({"turn": turn, "cancel": {}})
        self.expect(turn, {"canceled": None})

    def test_a_handler_that_awaits_nothing_else_still_streams_and_answers_pings(self):
        turn = self.host.begin("never_yields")
        self.expect(turn, {"text": "."})
        self.assertLessEqual({line["turn"] for line in self.host.ping()}, {turn})


class Stopping(Case):
    def test_a_cancel_is_raised_in_the_handler(self):
        turn = self.host.begin("hang")
        self.host.take(turn)
        self.host.write({"turn": turn, "cancel": {}})
        self.expect(turn, {"canceled": None})
        self.assertIn("cleaned up True", self.host.log())
        self.assertNotIn("Traceback", self.host.log())

    def test_a_turn_that_is_canceled_before_it_begins_has_an_ending(self):
        self.host.write(self.host.run_line("hang"), {"turn": 1, "cancel": {}})
        self.expect(1, {"canceled": None})

    def test_a_handler_that_swallows_a_cancel_has_one_ending(self):
        turn = self.host.begin("stubborn")
        self.host.take(turn)
        self.host.write({"turn": turn, "cancel": {}})
        self.host.take(turn)
        self.assertEqual(self.host.ping(), [])

    def test_the_end_of_stdin_stops_turns_and_ends_none(self):
        self.host.take(self.host.begin("hang"))
        self.host.take(self.host.begin("stubborn"))
        self.host.process.stdin.close()
        self.assertEqual(self.host.read_line(), b"")
        self.assertEqual(self.host.process.wait(PATIENCE_SECONDS), 0)
        self.assertIn("cleaned up", self.host.log())

    def test_the_end_of_stdin_stops_a_blocked_event_loop(self):
        self.host.take(self.host.begin("freeze"))
        self.host.process.stdin.close()
        self.assertIsNotNone(self.host.process.wait(PATIENCE_SECONDS))

    def test_ctrl_c_is_left_to_the_host(self):
        self.host.process.send_signal(signal.SIGINT)
        self.expect(self.host.begin("answer"), {"text": "forty-two", "last": True})


class Blocking(Case):
    script = "blocking.py"

    def test_turns_run_at_once(self):
        for _ in range(20):
            self.host.begin("meet")
        lines = [self.host.read() for _ in range(40)]
        self.assertEqual(sum("complete" in line for line in lines), 20)

    def test_methods_wait_for_their_answers(self):
        turn = self.host.begin("read")
        self.expect(turn, {"status": "Reading"}, {"fetch": {"savedContext": {}}})
        self.host.write({"turn": turn, "fetched": "Again?"})
        self.expect(turn, {"ask": "Again?"})

    def test_a_cancel_is_raised_in_a_thread_that_waits_for_credit(self):
        turn = self.host.begin("chatter", credit=1)
        self.host.take(turn)
        self.assertEqual(self.host.ping(), [])
        self.host.write({"turn": turn, "cancel": {}})
        self.expect(turn, {"canceled": None})
        self.expect_in_log("stopped True")
        self.assertNotIn("swallowed", self.host.log())

    def test_an_exception_fails_the_turn(self):
        self.expect(self.host.begin("other"), {"error": "ValueError('no such trick')"})

    def test_a_stuck_thread_blocks_neither_pings_nor_the_exit(self):
        self.host.take(self.host.begin("stuck"))
        self.assertEqual(self.host.ping(), [])
        self.host.process.stdin.close()
        self.assertIsNotNone(self.host.process.wait(PATIENCE_SECONDS))
