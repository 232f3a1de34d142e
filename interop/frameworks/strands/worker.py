"""The agent of agent.py, as a worker."""

from a2akit_worker import serve
from strands import Agent, ToolContext, tool
from strands.models.openai import OpenAIModel
from strands.multiagent.a2a import StrandsA2AExecutor


@tool(context=True)
def ask(question: str, tool_context: ToolContext) -> str:
    """Asks the user a question."""
    return str(tool_context.interrupt("ask", reason=question))


def new_agent(_context_id: str) -> Agent:
    model = OpenAIModel(model_id="scripted")
    return Agent(model, name="Helper", description="Helps", tools=[ask], callback_handler=None)


serve(StrandsA2AExecutor(agent_factory=new_agent, enable_a2a_compliant_streaming=True), name="Help")
