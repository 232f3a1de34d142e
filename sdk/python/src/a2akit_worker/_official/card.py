"""The SDK's `AgentCard`, as a card for a2akit."""

import logging

from .._content import Json
from .sdk import installed

# These describe the agent, and are the same in both versions. The rest described its old server.
CARD_FIELDS = {
    "name",
    "description",
    "version",
    "provider",
    "documentationUrl",
    "iconUrl",
    "defaultInputModes",
    "defaultOutputModes",
}
SKILL_FIELDS = {"id", "name", "description", "tags", "examples", "inputModes", "outputModes"}


def card_fields(card: object) -> Json:
    whole = installed().card(card)
    if whole.get("securitySchemes"):
        logging.getLogger("a2akit_worker").warning(
            "the security in the agent's card is ignored: only the server's own is enforced"
        )
    modes = whole.get("defaultInputModes")
    if modes and "*/*" not in modes:
        # a2akit refuses a part outside these modes, but the SDK's server by default takes it.
        whole["defaultInputModes"] = [*modes, "*/*"]
    return _only(CARD_FIELDS, whole) | {
        "skills": [_only(SKILL_FIELDS, skill) for skill in whole.get("skills", [])],
        "capabilities": _only({"extensions"}, whole.get("capabilities", {})),
    }


def _only(keys: set[str], fields: Json) -> Json:
    return {key: value for key, value in fields.items() if key in keys}
