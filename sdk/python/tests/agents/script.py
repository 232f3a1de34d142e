"""What the executors of both SDK versions do. The task's first text names the behaviour."""

import asyncio

calls = []
background = []


class Script:
    """A subclass gives the SDK's types."""

    async def execute(self, context, queue):
        task = context.current_task
        name = self.text_of(task.history[0] if task else context.message)
        if name == "reply":
            await queue.enqueue_event(self.message("Direct"))
        elif name == "calls":
            await queue.enqueue_event(self.message(" ".join(calls)))
        elif name == "refuse":
            raise self.unsupported("Not here")
        elif name == "whole":
            await queue.enqueue_event(self.completed_task(context, "All at once"))
        elif name != "silent":
            await queue.enqueue_event(task or self.new_task(context.message))
            updater = self.updater(queue, context.task_id, context.context_id)
            await getattr(self, name)(context, updater)

    async def cancel(self, context, queue):
        calls.append(f"cancel:{context.current_task.id}")
        await self.updater(queue, context.task_id, context.context_id).cancel()

    async def echo(self, context, updater):
        await updater.add_artifact(list(context.message.parts), name="echo")
        await updater.complete()

    async def chunks(self, context, updater):
        await updater.update_status(self.WORKING, self.message("Busy"), metadata={"step": "one"})
        await updater.add_artifact([self.text("a")], "id", "letters", metadata={"m": "n"})
        await updater.add_artifact([self.text("b")], "id", append=True)
        await updater.add_artifact([self.text("c")], "id", append=True, last_chunk=True)
        await updater.complete(self.message("Done"))

    async def ask(self, context, updater):
        task = context.current_task
        if not task:
            await updater.add_artifact([self.text("draft")], name="draft")
            await updater.requires_input(self.message("Which city?"))
            return
        seen = {
            "paused": task.status.state == self.INPUT_REQUIRED,
            "question": self.text_of(task.status.message),
            "history": [self.text_of(each) for each in task.history],
            "artifacts": [self.text_of(each) for each in task.artifacts],
            "answer": context.get_user_input(),
        }
        await updater.add_artifact([self.data(seen)], name="seen")
        await updater.complete()

    async def describe(self, context, updater):
        user = context.call_context.user
        seen = {
            "user": [user.user_name, user.is_authenticated],
            "subject": context.call_context.state["a2akit"].caller.subject,
            "metadata": context.metadata,
            "modes": list(context.configuration.accepted_output_modes),
        }
        await updater.add_artifact([self.data(seen)])
        await updater.complete()

    async def sign_in(self, context, updater):
        await updater.requires_auth(self.message("Open the link"))
        await asyncio.Event().wait()

    async def resumes(self, context, updater):
        await updater.requires_auth(self.message("Open the link"))
        await updater.start_work()
        await updater.complete()

    async def hang(self, context, updater):
        try:
            await asyncio.Event().wait()
        finally:
            calls.append(f"interrupted:{context.task_id}")

    async def unfinished(self, context, updater):
        await updater.add_artifact([self.text("all there is")])

    def in_background(self, *steps):
        async def run():
            for step in steps:
                await asyncio.sleep(0.05)
                await step()

        background.append(asyncio.create_task(run()))

    async def late(self, context, updater):
        self.in_background(lambda: updater.add_artifact([self.text("late")]), updater.complete)

    async def late_question(self, context, updater):
        self.in_background(lambda: updater.requires_input(self.message("Which city?")))

    async def keeps_queue(self, context, updater):
        background.append(updater)

    async def unfinished_cycle(self, context, updater):
        updater.cycle = updater

    async def too_late(self, context, updater):
        await updater.complete()
        self.in_background(lambda: updater.add_artifact([self.text("lost")]))

    async def reject(self, context, updater):
        await updater.reject(self.message("No"))

    async def crash(self, context, updater):
        raise ValueError("the secret")
