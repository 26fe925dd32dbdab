"""What the speed and scale benchmarks share: arguments, the clock and the report."""

import argparse
import os
import platform
import time

import torch

from skactive._utils.devices import resolve_device


def parse_arguments(description, sections):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default=",".join(sections), help="some of: %(default)s")
    parser.add_argument(
        "--cpu-time", action="store_true", help="count CPU time, on a machine that is busy"
    )
    arguments = parser.parse_args()
    arguments.only = [name for name in arguments.only.split(",") if name in sections]
    torch.set_num_threads(arguments.threads)
    arguments.device = resolve_device(arguments.device)
    on_cuda = arguments.device.startswith("cuda")
    hardware = torch.cuda.get_device_name(arguments.device) if on_cuda else platform.machine()
    threads = f"{arguments.threads} threads on {os.cpu_count()} cores"
    print(f"{hardware}, {threads}, torch {torch.__version__}")
    return arguments


def best_times(arguments, runs, repeats=None):
    """Each run's shortest time. Runs take turns, so that a slow spell hits them alike."""
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    times = {name: [] for name in runs}
    for _ in range(repeats or arguments.repeats):
        for name, run in runs.items():
            start = clock()
            run()
            if arguments.device != "cpu":
                torch.accelerator.synchronize()
            times[name].append(clock() - start)
    return {name: min(seconds) for name, seconds in times.items()}


def report(name, value, unit, *, at_most=None, at_least=None):
    verdict = ""
    if at_most is not None:
        verdict = f"target ≤ {at_most}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"target ≥ {at_least}: {'met' if value >= at_least else 'MISSED'}"
    print(f"{name:<52}{value:9.2f} {unit:<10}{verdict}", flush=True)
