"""A Pydantic AI agent behind a plain handler, which keeps the chat in a2akit's store."""

from a2akit_worker import Request, Work, serve
from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter

agent = Agent("openai-chat:scripted")


async def chat(request: Request, work: Work) -> None:
    await work.start()
    history = ModelMessagesTypeAdapter.validate_json(await work.saved_context() or "[]")
    async with agent.run_stream(request.text, message_history=history) as run:
        async for chunk in run.stream_text(delta=True):
            await work.text(chunk)
    await work.save_context(run.all_messages_json().decode())


serve(chat, name="Helper")
