"""`caller.py URL TEXT`: prints what a LangGraph graph gets, with a remote agent as its node."""

import asyncio
import sys

from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, new_text_message
from a2a.types import Role, SendMessageRequest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

url, prompt = sys.argv[1:]


async def remote(state: MessagesState) -> MessagesState:
    message = new_text_message(state["messages"][-1].text, role=Role.ROLE_USER)
    async with await create_client(url, ClientConfig(streaming=False)) as client:
        async for reply in client.send_message(SendMessageRequest(message=message)):
            texts = [get_artifact_text(artifact, "") for artifact in reply.task.artifacts]
    return {"messages": [AIMessage("".join(texts))]}


graph = StateGraph(MessagesState).add_node(remote).add_edge(START, "remote").compile()
result = asyncio.run(graph.ainvoke(MessagesState(messages=[HumanMessage(prompt)])))
print(result["messages"][-1].text, end="")
