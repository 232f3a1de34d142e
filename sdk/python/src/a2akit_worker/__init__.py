"""Write an A2A agent as one function, and serve it with a2akit.

from a2akit_worker import serve

async def shout(request, work):
    await work.text(request.text.upper())

serve(shout, name="Shout")
"""

from ._blocking import BlockingWork
from ._content import Content, Part
from ._outcome import Outcome
from ._request import Caller, Request
from ._serve import serve
from ._work import Work

__all__ = ["BlockingWork", "Caller", "Content", "Outcome", "Part", "Request", "Work", "serve"]
