"""The script, on the official SDK 1.x."""

from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from a2a.utils.errors import UnsupportedOperationError
from google.protobuf.json_format import ParseDict
from script import Script

from a2akit_worker import serve


class Executor(Script, AgentExecutor):
    WORKING = types.TaskState.TASK_STATE_WORKING
    INPUT_REQUIRED = types.TaskState.TASK_STATE_INPUT_REQUIRED
    updater = TaskUpdater
    unsupported = UnsupportedOperationError
    new_task = staticmethod(helpers.new_task_from_user_message)
    message = staticmethod(helpers.new_text_message)

    def text(self, text):
        return types.Part(text=text)

    def data(self, data):
        return ParseDict({"data": data}, types.Part())

    def text_of(self, holder):
        return holder.parts[0].text

    def completed_task(self, context, text):
        return types.Task(
            id=context.task_id,
            context_id=context.context_id,
            status=types.TaskStatus(state=types.TaskState.TASK_STATE_COMPLETED),
            artifacts=[types.Artifact(artifact_id="id", parts=[self.text(text)])],
        )


bearer = types.HTTPAuthSecurityScheme(scheme="Bearer")
card = types.AgentCard(
    name="Scripted",
    description="Follows a script",
    version="7",
    supported_interfaces=[types.AgentInterface(url="http://old.test", protocol_binding="JSONRPC")],
    capabilities=types.AgentCapabilities(streaming=False),
    default_input_modes=["text"],
    default_output_modes=["*/*"],
    security_schemes={"oldLogin": types.SecurityScheme(http_auth_security_scheme=bearer)},
    security_requirements=[types.SecurityRequirement(schemes={"oldLogin": types.StringList()})],
    skills=[types.AgentSkill(id="act", name="Act", description="Acts", tags=["test"])],
)
if __name__ == "__main__":
    serve(Executor(), card=card)
