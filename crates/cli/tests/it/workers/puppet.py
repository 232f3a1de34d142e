"""A worker for tests. Each message's text is Python, which a thread runs with `Turn`'s methods."""

import json
import os
import queue
import subprocess  # noqa: F401 - for the code that tests send
import sys
import threading
import time

writing = threading.Lock()
turns = {}
answers_pings = True


def raw(line):
    with writing:
        sys.stdout.write(line + "\n")
        sys.stdout.flush()


def touch(name):
    with open(name + ".new", "w") as file:
        file.write(str(os.getpid()))
    os.rename(name + ".new", name)


def until(name):
    while not os.path.exists(name):
        time.sleep(0.01)


def hang():
    global answers_pings
    answers_pings = False


class Turn:
    def __init__(self, number, run):
        self.number = number
        self.run = run
        self.credit = run["credit"]
        self.credited = threading.Condition()
        self.fetched = queue.Queue()
        self.canceled = threading.Event()

    def line(self, **keys):
        return json.dumps({"turn": self.number, **keys})

    def say(self, **keys):
        raw(self.line(**keys))

    def say_on_credit(self, **keys):
        line = self.line(**keys)
        with self.credited:
            self.credited.wait_for(lambda: self.credit > 0)
            self.credit -= len(line) + 1
        raw(line)

    def fetch(self, **what):
        self.say(fetch=what)
        return self.fetched.get()

    def show(self, value):
        self.say(complete=[{"data": value}])

    def perform(self):
        names = {name: getattr(self, name) for name in dir(self)}
        try:
            exec(self.run["text"], {**globals(), **names})
        except Exception as error:
            self.say(error=repr(error))


with open("pids", "a") as pids:
    print(os.getpid(), file=pids)
raw(json.dumps({"ready": {"protocol": 1, "card": json.loads(os.environ.get("CARD", "null"))}}))
for line in sys.stdin:
    line = json.loads(line)
    if "ping" in line:
        if answers_pings:
            raw(json.dumps({"pong": line["ping"]}))
    elif "run" in line:
        turn = turns[line["turn"]] = Turn(line["turn"], line["run"])
        threading.Thread(target=turn.perform, daemon=True).start()
    elif "fetched" in line:
        turns[line["turn"]].fetched.put(line["fetched"])
    elif "cancel" in line:
        turns[line["turn"]].canceled.set()
    elif "credit" in line:
        turn = turns[line["turn"]]
        with turn.credited:
            turn.credit += line["credit"]
            turn.credited.notify()
touch("stdin-ended")
os._exit(0)
