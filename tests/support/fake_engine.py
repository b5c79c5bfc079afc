"""An engine that speaks just enough GTP and UCI to misbehave: fake_engine.py FAULT."""

import os
import subprocess
import sys
import time
from pathlib import Path

fault = sys.argv[1]
child = subprocess.Popen(
    [sys.executable, "-c", "import time; time.sleep(600)"], stdout=subprocess.DEVNULL
)
with Path("pids").open("a") as file:
    print(os.getpid(), child.pid, file=file)

for line in sys.stdin:
    command = line.split()[0]
    if command not in ("genmove", "go"):
        replies = {"uci": "uciok", "isready": "readyok", "position": "", "ucinewgame": ""}
        print(replies.get(command, "=\n"), flush=True)
    elif fault == "hang":
        time.sleep(600)
    elif fault == "die":
        sys.exit(1)
    elif fault == "babble":
        while True:
            print("thinking " * 100)
    elif fault == "refuse":
        print("? no\n", flush=True)
    else:
        print(f"= {fault}\n" if command == "genmove" else f"bestmove {fault}", flush=True)
