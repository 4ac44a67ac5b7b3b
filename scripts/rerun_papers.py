"""Rerun the experiments of the two papers, and write their tables and plots.

    python -m scripts.rerun_papers [DATA] [--only EXPERIMENT ...] [--out FOLDER]

DATA is laid out as docs/data.md says. Without it, only our drawn symbols are used.
docs/figures.md sets the figures beside the published ones.
"""

import argparse
import time
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from scripts.papers import frequent, navigala, plots, signatures

EXPERIMENTS = {
    "cutting": navigala.cutting,
    "choice": navigala.choice,
    "classifiers": navigala.classifiers,
    "tree": navigala.tree,
    "on-demand": navigala.on_demand,
    "uci": navigala.uci,
    "iterative": signatures.iterative,
    "gallery": signatures.gallery,
    "vocabulary": frequent.vocabulary,
    "descriptors": frequent.descriptors,
}
PLOTS = {
    "cutting": plots.cutting,
    "classifiers": plots.classifiers,
    "vocabulary": plots.vocabulary,
    "descriptors": plots.precision_and_recall,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--out", type=Path, default=Path("build/papers"), metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.data and not any((arguments.data / p).is_dir() for p in ("tables", "symbols")):
        parser.error(f"{arguments.data} has no tables or symbols folder. See docs/data.md.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        start = time.process_time()
        table = EXPERIMENTS[name](arguments.data)
        print(f"\n{name}: {EXPERIMENTS[name].__doc__.splitlines()[0]}")
        if table.empty:
            print("Skipped: it needs DATA.")
            continue
        table.round(3).to_csv(arguments.out / f"{name}.csv", index=False)
        if name in PLOTS:
            PLOTS[name](table).savefig(arguments.out / f"{name}.png", dpi=90)
        print(table.round(2).to_string(index=False))
        print(f"({time.process_time() - start:.0f} CPU seconds)", flush=True)


if __name__ == "__main__":
    # The papers do learn from one or two examples a class.
    warnings.filterwarnings("ignore", "The number of unique classes")
    with threadpool_limits(1):
        main()
