"""The SDK's `AgentCard`, as a card for a2akit."""

from .._content import Json
from .sdk import installed


def card_fields(card: object) -> Json:
    """Leaves out what described the SDK's server, since a2akit takes its place."""
    fields = installed().card(card)
    fields.pop("supportedInterfaces", None)
    fields.pop("signatures", None)
    if extensions := fields.pop("capabilities", {}).get("extensions"):
        fields["capabilities"] = {"extensions": extensions}
    return fields
