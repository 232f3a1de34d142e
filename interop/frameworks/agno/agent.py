"""An Agno agent."""

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.os import AgentOS

agent = Agent(id="helper", name="Helper", model=OpenAIChat(id="scripted"), telemetry=False)
app = AgentOS(agents=[agent], a2a_interface=True, telemetry=False).get_app()
