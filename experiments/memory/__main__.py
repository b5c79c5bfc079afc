"""The memory of every process of a run, over time.

python -m experiments.memory FOLDER ARGUMENTS...

It runs `azero train ARGUMENTS...`, and writes results.json and plot.png to the folder.
"""

import contextlib
import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
from matplotlib.figure import Figure

SAMPLE_SECONDS = 5


def watch(arguments: list[str]) -> dict[str, np.ndarray]:
    """[samples, 2] minutes and resident MB, for each process that lasts half of the run."""
    trainer = psutil.Popen([sys.executable, "-m", "azero", "train", *arguments])
    started, samples, names = time.monotonic(), defaultdict(list), {}
    while trainer.poll() is None:
        with contextlib.suppress(psutil.Error):
            for process in [trainer, *trainer.children(recursive=True)]:
                megabytes = process.memory_info().rss / 1e6
                if megabytes:
                    samples[process.pid].append(((time.monotonic() - started) / 60, megabytes))
                    names[process.pid] = process.name().partition(".")[0]
        time.sleep(SAMPLE_SECONDS)
    names[trainer.pid] = "learner"
    lasting = [pid for pid in samples if 2 * len(samples[pid]) >= len(samples[trainer.pid])]
    return {f"{n}. {names[pid]}": np.array(samples[pid]) for n, pid in enumerate(lasting, 1)}


def main(folder: str, *arguments: str) -> None:
    curves, figure = watch(list(arguments)), Figure((7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(*curve.T, label=name)
    axes.set(xlabel="Minutes", ylabel="Resident memory (MB)", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(Path(folder) / "plot.png", dpi=110)
    sixths = {
        name: [round(np.median(part)) for part in np.array_split(curve[:, 1], min(6, len(curve)))]
        for name, curve in curves.items()
    }
    lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(mb)}" for name, mb in sixths.items())
    (Path(folder) / "results.json").write_text(f"{{\n{lines}\n}}\n")
    print(f"Median MB in each sixth of the run:\n{lines}")


if __name__ == "__main__":
    main(*sys.argv[1:])
