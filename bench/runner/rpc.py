"""A small JSON-RPC client on one kept connection, for loads that need no speed of their own."""

import json
import uuid
from http.client import HTTPConnection
from typing import Any

from .servers import Failure

Json = dict[str, Any]


def rpc(method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def message(text: str, *parts: Json, task: str | None = None, **configuration: object) -> Json:
    """The parameters of a send."""
    fields: Json = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER"}
    fields["parts"] = [{"text": text}, *parts]
    if task:
        fields["taskId"] = task
    return {"message": fields, "configuration": configuration}


class Client:
    def __init__(self, port: int, token: str | None = None) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=120)
        self.headers = {"Content-Type": "application/json", "A2A-Version": "1.0"}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def post(self, body: Json | list[Json], path: str = "/") -> tuple[int, bytes]:
        """The reply's status and body. After an error the next request connects again."""
        try:
            self.connection.request("POST", path, json.dumps(body).encode(), self.headers)
            reply = self.connection.getresponse()
            return reply.status, reply.read()
        except BaseException:
            self.close()
            raise

    def call(self, method: str, params: Json) -> Json:
        status, body = self.post(rpc(method, params))
        reply = json.loads(body) if status == 200 else {}
        if "result" not in reply:
            raise Failure(f"{method} got {status}: {body[:200].decode(errors='replace')}")
        return dict(reply["result"])

    def send(self, text: str, **configuration: object) -> Json:
        """Sends a first message, and returns its task."""
        return dict(self.call("SendMessage", message(text, task=None, **configuration))["task"])

    def count(self, state: str) -> int:
        page = self.call("ListTasks", {"status": f"TASK_STATE_{state}", "pageSize": 1})
        return int(page.get("totalSize", 0))

    def close(self) -> None:
        self.connection.close()
