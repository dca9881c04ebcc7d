"""Adds statsforecast's forecasts to a table of `id`, `y`, `is_test` and `season`.

It runs in an environment of its own, since statsforecast needs an older pandas:
    python peer.py FILE MODEL...
It prints each model's CPU seconds.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from statsforecast import models

path, names = sys.argv[1], sys.argv[2:]
seconds, parts = dict.fromkeys(names, 0.0), []
for _, part in pd.read_parquet(path).groupby("id", sort=False):
    past, season = part.y[~part.is_test].to_numpy(), int(part.season.iloc[0])
    horizon, found = len(part) - len(past), {}
    for name in names:
        start = time.process_time()
        # A day of hours comes with a week, which only MSTL can take as well.
        lengths = [season, 7 * season] if name == "MSTL" and season >= 24 else season
        peer = getattr(models, name)(season_length=lengths)
        try:
            found[name] = np.r_[past, peer.forecast(past, horizon)["mean"]]
        except Exception:
            # It refuses a few very short series.
            found[name] = np.r_[past, np.resize(past[-season:], horizon)]
        seconds[name] += time.process_time() - start
    parts.append(part.assign(**found))
pd.concat(parts).to_parquet(path, index=False)
print(json.dumps(seconds))
