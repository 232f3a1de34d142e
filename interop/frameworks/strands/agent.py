"""A Strands agent that can ask its caller a question, in both of its ways of streaming."""

import os

from strands import Agent, ToolContext, tool
from strands.models.openai import OpenAIModel
from strands.multiagent.a2a import A2AServer


@tool(context=True)
def ask(question: str, tool_context: ToolContext) -> str:
    """Asks the user a question."""
    return str(tool_context.interrupt("ask", reason=question))


def new_agent(_context_id: str) -> Agent:
    model = OpenAIModel(model_id="scripted")
    return Agent(model, name="Helper", description="Helps", tools=[ask], callback_handler=None)


port = int(os.environ["PORT"])
app = A2AServer(agent_factory=new_agent, port=port).to_starlette_app()
compliant = A2AServer(
    agent_factory=new_agent, port=port, enable_a2a_compliant_streaming=True
).to_starlette_app()
