"""A made-up library's loans. Each reader keeps mostly to one shelf, and reads a series in order."""

import numpy as np
import pandas as pd

SHELVES = ["crime", "cooking", "space", "history", "poetry", "travel"]
SERIES, VOLUMES, READERS = "ABCDEF", 4, 150

rng = np.random.default_rng(0)
popularity = 1 / np.arange(1, len(SERIES) + 1)
loans = []
for reader in range(1, READERS + 1):
    favourite, volumes_read = SHELVES[reader % len(SHELVES)], dict[str, int]()
    series = ""
    for day in np.sort(rng.choice(365, rng.integers(6, 18), replace=False)):
        if not series or volumes_read[series] == VOLUMES or rng.random() < 0.4:
            shelf = favourite if rng.random() < 0.8 else rng.choice(SHELVES)
            series = f"{shelf}-{rng.choice(list(SERIES), p=popularity / popularity.sum())}"
        volumes_read[series] = min(VOLUMES, volumes_read.get(series, 0) + 1)
        liking = 4.2 if series.startswith(favourite) else 2.6
        stars = int(np.clip(round(liking + rng.normal(0, 0.6)), 1, 5))
        date = np.datetime64("2030-01-01") + day
        loans.append((date, f"{reader:04}", f"{series}{volumes_read[series]}", stars))

table = pd.DataFrame(loans, columns=["date", "reader", "book", "stars"])
table.sort_values(["date", "reader"]).to_csv("examples/loans.csv", index=False)
