"""The script, on the official SDK 0.3."""

from a2a import types, utils
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from a2a.utils.errors import ServerError
from script import Script

from a2akit_worker import serve


class Executor(Script, AgentExecutor):
    WORKING = types.TaskState.working
    INPUT_REQUIRED = types.TaskState.input_required
    updater = TaskUpdater
    new_task = staticmethod(utils.new_task)
    message = staticmethod(utils.new_agent_text_message)

    def unsupported(self, message):
        return ServerError(types.UnsupportedOperationError(message=message))

    def text(self, text):
        return types.Part(types.TextPart(text=text))

    def data(self, data):
        return types.Part(types.DataPart(data=data))

    def text_of(self, holder):
        return holder.parts[0].root.text

    def completed_task(self, context, text):
        artifact = types.Artifact(artifact_id="id", parts=[self.text(text)])
        return utils.completed_task(context.task_id, context.context_id, [artifact])


card = types.AgentCard(
    name="Scripted",
    description="Follows a script",
    version="7",
    url="http://old.test",
    capabilities=types.AgentCapabilities(streaming=False),
    default_input_modes=["text"],
    default_output_modes=["*/*"],
    security_schemes={"oldLogin": types.HTTPAuthSecurityScheme(scheme="Bearer")},
    security=[{"oldLogin": []}],
    skills=[types.AgentSkill(id="act", name="Act", description="Acts", tags=["test"])],
)
if __name__ == "__main__":
    serve(Executor(), card=card)
