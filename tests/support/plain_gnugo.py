"""GNU Go with its own defaults, and without some commands: plain_gnugo.py PROGRAM COMMAND..."""

import subprocess
import sys

program, *hidden = sys.argv[1:]
engine = subprocess.Popen([program, "--mode=gtp", "--level=1", "--seed=1"], stdin=subprocess.PIPE)
for line in sys.stdin:
    engine.stdin.write(b"nothing\n" if line.split()[0] in hidden else line.encode())
    engine.stdin.flush()
