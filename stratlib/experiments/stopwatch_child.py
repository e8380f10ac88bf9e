"""The script that `stopwatch` runs in a new process: `python -P stopwatch_child.py ORDERS RESULTS`.

It imports nothing of stratlib itself, so that it can time any version.
"""

import json
import os
import pickle
import sys
from pathlib import Path
from time import perf_counter

from threadpoolctl import threadpool_limits

ENOUGH_SECONDS = 3  # a slower statement is steady enough to need no repeats


def measure(order: dict, names: dict) -> dict:
    """Run one statement as often as ordered, among the variables `names`."""
    os.environ["STRATLIB_THREADS"] = str(order["threads"])
    exec(order["setup"], names)
    statement = compile(order["statement"], "<timed statement>", "exec")
    seconds: list[float] = []
    with threadpool_limits(order["threads"]):
        exec(order["warm_up"], names)
        while len(seconds) < order["repeats"] and sum(seconds) < ENOUGH_SECONDS:
            start = perf_counter()
            exec(statement, names)
            seconds.append(perf_counter() - start)
        return {"seconds": seconds, "report": eval(order["report"], names)}


if __name__ == "__main__":
    variables, setup, orders = pickle.loads(Path(sys.argv[1]).read_bytes())
    exec(setup, variables)
    Path(sys.argv[2]).write_text(json.dumps([measure(order, variables) for order in orders]))
