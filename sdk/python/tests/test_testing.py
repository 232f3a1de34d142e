"""`a2akit_worker.testing`."""

import asyncio
import json
import unittest

from a2akit_worker import BlockingWork, Caller, Part, Work
from a2akit_worker.testing import Conversation


class Conversations(unittest.IsolatedAsyncioTestCase):
    async def test_the_result_has_what_the_turn_wrote(self):
        async def handler(request, work):
            await work.set_metadata({"for": request.caller.subject, **request.metadata})
            await work.status("Busy")
            await work.artifact("file", "replaced")
            await work.artifact("file", request.parts, last=False)
            await work.append("file", Part(data=[1]))
            await work.text("An ")
            return "answer"

        talk = Conversation(handler, caller=Caller(subject="ann"))
        result = await talk.send(Part(raw=b"\xff"), metadata={"k": 1})
        self.assertEqual((result.state, result.text), ("COMPLETED", "An answer"))
        self.assertEqual(result.statuses, ["Busy"])
        self.assertEqual(result.artifacts["file"], [Part(raw=b"\xff"), Part(data=[1])])
        self.assertEqual(result.metadata, {"for": "ann", "k": 1})

    async def test_an_answer_continues_the_task_and_the_next_message_begins_another(self):
        def handler(request, work):
            if request.first_turn:
                work.save(request.text)
                return work.ask(f"Saved before: {request.saved}")
            return f"{request.saved} after {len(work.task()['history'])} messages"

        talk = Conversation(handler)
        self.assertEqual((await talk.send("one")).state, "INPUT_REQUIRED")
        self.assertEqual((await talk.send("two")).text, "one after 3 messages")
        self.assertEqual((await talk.send("three")).text, "Saved before: None")

    async def test_the_context_outlasts_its_tasks(self):
        async def handler(request, work):
            if request.text == "bad":
                return work.refuse("No")
            earlier = await work.earlier_exchanges(2)
            texts = [task["history"][0]["parts"][0]["text"] for task in earlier]
            last = await work.saved_context()
            await work.save_context(request.text)
            return work.reply(Part(data=[last, texts]))

        talk = Conversation(handler)
        results = [await talk.send(text) for text in ["a", "b", "bad", "c", "d"]]
        self.assertEqual([result.state for result in results], [None] * 5)
        self.assertEqual((results[2].error_code, results[2].text), (-32602, "No"))
        self.assertEqual(results[4].message, [Part(data=["c", ["b", "c"]])])

    async def test_only_a_waiting_task_can_be_woken(self):
        async def handler(request, work):
            return work.wait() if request.first_turn else f"{request.cause} {request.signal}"

        talk = Conversation(handler)
        with self.assertRaisesRegex(RuntimeError, "no task is paused or waiting"):
            await talk.signal(1)
        await talk.send("go")
        with self.assertRaisesRegex(RuntimeError, "set no timer"):
            await talk.timer()
        self.assertEqual((await talk.signal(1)).text, "signal 1")

    async def test_an_exception_reaches_the_test(self):
        with self.assertRaises(ZeroDivisionError):
            await Conversation(lambda request, work: 1 / 0).send("go")

    async def test_canceling_the_call_cancels_the_turn(self):
        started = asyncio.Event()
        seen = []

        async def handler(request, work):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                seen.append(work.canceled)

        sending = asyncio.create_task(Conversation(handler).send("go"))
        await started.wait()
        sending.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await sending
        self.assertEqual(seen, [True])

    async def test_a_plain_callable_may_return_an_awaitable(self):
        async def handler(request, work, greeting):
            await work.text(greeting)
            return request.text

        talk = Conversation(lambda request, work: handler(request, work, "Hello, "))
        self.assertEqual((await talk.send("Ann")).text, "Hello, Ann")

    async def test_a_negative_delay_means_at_once(self):
        for handler in [
            lambda request, work: work.wait(wake_after=-5),
            lambda request, work: work.ask("When?", wake_after=-5),
        ]:
            self.assertEqual((await Conversation(handler).send("go")).wake_after, 0)

    async def test_the_servers_limits_hold_to_the_last_unit(self):
        def nested(depth):
            return json.loads("[" * depth + "]" * depth)

        def data(work, value):
            work.artifact("a", Part(data=value))

        def metadata(work, value):
            work.set_metadata({"key": value})

        async def run(write, value):
            return await Conversation(lambda request, work: write(work, value)).send("go")

        for write, fits, too_much, words in [
            (data, 2**64 - 1, 2**64, "64 bits"),
            (metadata, -(2**63), -(2**63) - 1, "64 bits"),
            (BlockingWork.save, f":{2**64}", [2**64], "64 bits"),
            (BlockingWork.save, "x" * (2**20 - 2), "x" * (2**20 - 1), "1 MiB"),
            (BlockingWork.save_context, "é" * (2**19 - 1), "é" * 2**19, "1 MiB"),
            (data, nested(30), nested(31), "30 levels"),
            (metadata, nested(29), nested(30), "30 levels"),
        ]:
            with self.subTest(write=write.__name__, limit=words):
                self.assertEqual((await run(write, fits)).state, "COMPLETED")
                with self.assertRaisesRegex(ValueError, words):
                    await run(write, too_much)


class Types(unittest.TestCase):
    def test_blocking_work_has_every_method_of_work(self):
        def public(kind):
            return {name for name in dir(kind) if not name.startswith("_")}

        self.assertEqual(public(BlockingWork), public(Work))

    def test_a_part_holds_one_thing(self):
        with self.assertRaisesRegex(ValueError, "only one of"):
            Part(text="a", url="b")
