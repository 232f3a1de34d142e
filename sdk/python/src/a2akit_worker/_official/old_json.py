"""Converts between the JSON of A2A 0.3, "old", and of 1.0, "new"."""

from .._content import Json, without_none

# What a 0.3 part has no field for travels in its metadata, as it does through a2akit's server.
WRAPPED_DATA = "data_part_compat"
FILENAME = "a2akit/filename"
MEDIA_TYPE = "a2akit/mediaType"


def task_to_old(task: Json) -> Json:
    state = task["status"]["state"].removeprefix("TASK_STATE_").lower().replace("_", "-")
    status = task["status"] | {"state": state}
    if "message" in status:
        status["message"] = message_to_old(status["message"])
    artifacts = [each | {"parts": _parts_to_old(each)} for each in task.get("artifacts", [])]
    history = [message_to_old(each) for each in task.get("history", [])]
    return task | {"status": status, "artifacts": artifacts or None, "history": history}


def message_to_old(message: Json) -> Json:
    role = message["role"].removeprefix("ROLE_").lower()
    return message | {"role": role, "parts": _parts_to_old(message)}


def event_to_new(event: Json) -> Json:
    """A `StreamResponse`. A status update keeps `final`, which 1.0 lacks."""
    match event["kind"]:
        case "message":
            return {"message": _message_to_new(event)}
        case "status-update":
            return {"statusUpdate": event | {"status": _status_to_new(event["status"])}}
        case "artifact-update":
            return {"artifactUpdate": event | {"artifact": _artifact_to_new(event["artifact"])}}
        case _:
            status = _status_to_new(event["status"])
            artifacts = [_artifact_to_new(each) for each in event.get("artifacts", [])]
            return {"task": event | {"status": status, "artifacts": artifacts}}


def _parts_to_old(holder: Json) -> list[Json]:
    return [_part_to_old(part) for part in holder.get("parts", [])]


def _part_to_old(part: Json) -> Json:
    filename = part.get("filename")
    media_type = part.get("mediaType")
    if "raw" in part or "url" in part:
        file = {"bytes": part["raw"]} if "raw" in part else {"uri": part["url"]}
        file |= {"name": filename, "mimeType": media_type}
        return {"kind": "file", "file": file, "metadata": part.get("metadata")}

    metadata = part.get("metadata", {}) | without_none({FILENAME: filename, MEDIA_TYPE: media_type})
    if "text" in part:
        return {"kind": "text", "text": part["text"], "metadata": metadata or None}
    data = part.get("data")
    if not isinstance(data, dict):
        data = {"value": data}
        metadata[WRAPPED_DATA] = True
    return {"kind": "data", "data": data, "metadata": metadata or None}


def _part_to_new(part: Json) -> Json:
    metadata = dict(part.get("metadata", {}))
    filename = metadata.pop(FILENAME, None)
    media_type = metadata.pop(MEDIA_TYPE, None)
    if part["kind"] == "file":
        file = part["file"]
        content = {"raw": file["bytes"]} if "bytes" in file else {"url": file["uri"]}
        filename = file.get("name")
        media_type = file.get("mimeType")
    elif part["kind"] == "text":
        content = {"text": part["text"]}
    elif metadata.pop(WRAPPED_DATA, False):
        content = {"data": part["data"].get("value")}
    else:
        content = {"data": part["data"]}
    labels = {"filename": filename, "mediaType": media_type, "metadata": metadata or None}
    return content | without_none(labels)


def _artifact_to_new(artifact: Json) -> Json:
    return artifact | {"parts": [_part_to_new(part) for part in artifact["parts"]]}


def _message_to_new(message: Json) -> Json:
    new = {key: value for key, value in message.items() if key != "kind"}
    new["role"] = f"ROLE_{message['role'].upper()}"
    new["parts"] = [_part_to_new(part) for part in message["parts"]]
    return new


def _status_to_new(status: Json) -> Json:
    new = status | {"state": "TASK_STATE_" + status["state"].upper().replace("-", "_")}
    if "message" in status:
        new["message"] = _message_to_new(status["message"])
    return new
