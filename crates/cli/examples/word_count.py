"""An agent that counts words: a2akit serve --json-lines --exec 'python3 word_count.py'"""

import base64
import json
import sys
from collections import Counter


def emit(**line: object) -> None:
    print(json.dumps(line), flush=True)


request = json.load(sys.stdin.buffer)
if request["saved"] is None:
    files = [base64.b64decode(part["raw"]) for part in request["message"]["parts"] if "raw" in part]
    emit(save=b" ".join(files).decode(errors="replace") or request["text"])
    emit(ask="How many of the commonest words do you want?")
elif not request["text"].strip().isdecimal():
    emit(ask="Please give a number.")
else:
    emit(status="Counting")
    counts = Counter(request["saved"].lower().split())
    commonest = dict(counts.most_common(int(request["text"])))
    emit(text=f"{counts.total()} words\n")
    emit(artifact={"name": "commonest", "parts": [{"data": commonest}]})
