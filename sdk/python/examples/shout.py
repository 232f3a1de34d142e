"""The smallest agent. Run `python shout.py`, then `a2akit send -a URL hello`."""

from a2akit_worker import Request, Work, serve


async def shout(request: Request, work: Work) -> None:
    await work.text(request.text.upper())


serve(shout, name="Shout")
