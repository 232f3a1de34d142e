"""A blocking handler. The message's text names what it does."""

import threading
import time

from a2akit_worker import serve

meeting = threading.Barrier(20)


def blocking(request, work):
    match request.text:
        case "meet":
            meeting.wait(30)
            return "met"
        case "read":
            work.status("Reading")
            return work.ask(work.saved_context())
        case "chatter":
            try:
                while True:
                    work.text("more")
            except Exception:
                print("swallowed")
            finally:
                print("stopped", work.canceled)
        case "stuck":
            work.start()
            time.sleep(600)
    raise ValueError("no such trick")


serve(blocking)
