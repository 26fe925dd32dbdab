"""Time whole queries on a GPU, on made-up images, and print the manual's table.

Each pool is sized so that a plain forward pass over it takes about two seconds. If baal is
installed, its BALD is timed too.
"""

import importlib.util
import time
from functools import partial

import numpy as np
import torch
import torchvision
from _measuring import best_times, parse_arguments
from sklearn.frozen import FrozenEstimator
from speed import UsersSCNN, noise, quickest, stock_net, users_resnet
from torch import nn

from skactive import ActiveLearner

FLOOR_SECONDS, FLOOR_BATCH, MAX_POOL_BYTES = 2, 256, 2**31


def resnet50():
    net = torchvision.models.resnet50()
    net.fc = nn.Sequential(nn.Dropout(0.5), nn.Linear(2048, 10))
    return net


NETS = {
    "S-CNN": (UsersSCNN, (1, 28, 28)),
    "ResNet-18": (users_resnet, (3, 32, 32)),
    "ResNet-50": (resnet50, (3, 224, 224)),
}


@torch.no_grad()
def forward(module, pool, device):
    batches = torch.from_numpy(pool).split(FLOOR_BATCH)
    return torch.cat([module(batch.to(device)) for batch in batches]).cpu()


def pool_for(module, shape, device):
    trial, _ = noise(FLOOR_BATCH, shape)
    forward(module, trial, device)
    start = time.perf_counter()
    forward(module, trial, device)
    n_rows = FLOOR_BATCH * FLOOR_SECONDS / (time.perf_counter() - start)
    return noise(int(np.clip(n_rows, FLOOR_BATCH, MAX_POOL_BYTES / trial[0].nbytes)), shape)[0]


def column(arguments, build, shape):
    device = arguments.device
    net = stock_net(build, device).initialize()
    module = net.module_.eval()
    pool = pool_for(module, shape, device)
    learner = ActiveLearner(FrozenEstimator(net), random_state=0).fit(*noise(100, shape))

    def query(strategy, reduced=False):
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=reduced):
            learner.set_params(strategy=strategy).query(pool, 100)

    runs = {"floor": partial(forward, module, pool, device)}
    runs |= {name: partial(query, name) for name in ("entropy", "bald", "lpdr", "auto")}
    runs["entropy in bfloat16"] = partial(query, "entropy", reduced=True)
    times = best_times(arguments, runs)
    cells = {"Rows": f"{len(pool):,}", "The floor, seconds": f"{(floor := times.pop('floor')):.2f}"}
    cells |= {f"{name}, floors": f"{seconds / floor:.2f}" for name, seconds in times.items()}
    if importlib.util.find_spec("baal") and not device.startswith("mps"):
        from _peers import baal_bald

        run = partial(baal_bald, module, n_instances=100, device=device)
        settings = [{"batch_size": size} for size in (64, 256, 1024)]
        best = quickest(arguments, run, pool[: len(pool) // 8], settings)
        seconds = best_times(arguments, {"baal": partial(best, pool)}, repeats=1)["baal"]
        cells["bald, times faster than baal"] = f"{seconds / times['bald']:.1f}"
    return cells


if __name__ == "__main__":
    arguments = parse_arguments(__doc__, NETS)
    columns = {name: column(arguments, *NETS[name]) for name in arguments.only}
    print("\n.. csv-table::\n   :header-rows: 1\n   :delim: |\n")
    print("   " + "|".join(["", *columns]))
    for row in next(iter(columns.values())):
        print("   " + "|".join([row, *(cells[row] for cells in columns.values())]))
