"""An engine that speaks just enough GTP and UCI to misbehave: fake_engine.py FAULT.

A file `version` gives its version, or a way to fail at the start.
"""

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

version = Path("version").read_text() if Path("version").exists() else "1"
if version == "broken":
    sys.exit("no weights in net.bin")

moved, position = False, ""
for line in sys.stdin:
    command = line.split()[0]
    position = line if command == "position" else position
    if version == f"refuses {command}":
        print("? not here\n", flush=True)
    elif version == f"dies at {command}":
        sys.exit("out of memory")
    elif command not in ("genmove", "go"):
        replies = {"isready": "readyok", "position": "", "ucinewgame": ""}
        replies |= {"uci": f"id name {version}\nuciok", "version": f"= {version}\n"}
        print(replies.get(command, "=\n"), flush=True)
    elif fault == "hang":
        Path("thinking").touch()
        time.sleep(600)
    elif fault == "die" and moved:
        sys.exit(1)
    elif fault == "die":
        moved, first = True, "e7e5" if "moves" in position else "e2e4"
        print("= A1\n" if command == "genmove" else f"bestmove {first}", flush=True)
    elif fault == "babble":
        while True:
            print("thinking " * 100)
    elif fault == "refuse":
        print("? no\n", flush=True)
    else:
        print(f"= {fault}\n" if command == "genmove" else f"bestmove {fault}", flush=True)
