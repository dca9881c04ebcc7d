"""Usage: peer.py FOLDER EPOCHS. Trains the benchmark's network with PyTorch.

It reads `rows.npz` from the folder, writes the test rows' `chances.npy` there, and prints the least
seconds of three fits.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn


def fit(rows: torch.Tensor, labels: torch.Tensor, epochs: int) -> nn.Module:
    layers = [nn.Linear(rows.shape[1], 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Linear(64, int(labels.max()) + 1))
    optimiser = torch.optim.Adam(network.parameters(), lr=0.001, fused=True)
    for _ in range(epochs):
        for batch in torch.randperm(len(rows)).split(256):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(rows[batch]), labels[batch]).backward()
            optimiser.step()
    return network


def main() -> None:
    folder, epochs = Path(sys.argv[1]), int(sys.argv[2])
    saved = np.load(folder / "rows.npz")
    rows, labels, test = (torch.from_numpy(saved[name]) for name in ("rows", "labels", "test"))
    times = []
    for _ in range(3):
        start = time.perf_counter()
        network = fit(rows, labels.long(), epochs)
        times.append(time.perf_counter() - start)
    np.save(folder / "chances.npy", network(test).softmax(1).detach().numpy())
    print(min(times))


if __name__ == "__main__":
    main()
