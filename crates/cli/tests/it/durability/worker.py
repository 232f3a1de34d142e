"""The reference agent's `stream:N:MS` and `tck-multi-turn`, as a worker for the fault test."""

import json
import os
import queue
import sys
import threading
import time

writing = threading.Lock()
inboxes = {}


def say(**line):
    with writing:
        print(json.dumps(line), flush=True)


def stream(turn, run):
    chunks, gap = map(int, run["text"].split(":")[1:])
    stored = 0
    if run["attempt"] > 1:
        say(turn=turn, fetch={"task": {}})
        task = inboxes[turn].get().get("fetched", {})
        stored = sum(len(artifact["parts"]) for artifact in task.get("artifacts", []))
    for index in range(stored, chunks):
        if turn not in inboxes:
            break
        chunk = {"artifactId": "stream", "parts": [{"text": f"{index}\n"}]}
        say(turn=turn, append=chunk, last=index + 1 == chunks)
        time.sleep(gap / 1000)
    say(turn=turn, complete=None)


# The test finds a replica's worker by this file.
with open(f"worker-of-{os.getppid()}", "w") as file:
    file.write(str(os.getpid()))
say(ready={"protocol": 1})
for line in map(json.loads, sys.stdin):
    turn, run = line.get("turn"), line.get("run")
    if "ping" in line:
        say(pong=line["ping"])
    elif "fetched" in line:
        inboxes[turn].put(line)
    elif "cancel" in line:
        inboxes.pop(turn, queue.Queue()).put(line)
    elif run and run["text"].startswith("stream:"):
        inboxes[turn] = queue.Queue()
        threading.Thread(target=stream, args=(turn, run), daemon=True).start()
    elif run and run["text"] == "done":
        say(turn=turn, complete=None)
    elif run:
        say(turn=turn, ask="Say more, or say done")
os._exit(0)
