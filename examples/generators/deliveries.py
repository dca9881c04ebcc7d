"""Made-up deliveries. In the ninth week, roadworks begin to slow every van by 1.5 minutes a km."""

import numpy as np
import pandas as pd

random, weeks, weekly = np.random.default_rng(1), 10, 120
rows = weeks * weekly
deliveries = pd.DataFrame(
    {
        "order_id": [f"D{number:04}" for number in range(1, rows + 1)],
        "vehicle": random.choice(["bike", "van"], rows),
        "km": random.uniform(1, 12, rows).round(1),
        "parcels": random.integers(1, 9, rows),
    }
)
is_van, is_late = deliveries.vehicle == "van", np.arange(rows) >= 8 * weekly
pace = 3 + 1.5 * (is_van & is_late)
minutes = 8 - 4 * is_van + pace * deliveries.km + 1.2 * deliveries.parcels
deliveries["minutes"] = (minutes + random.normal(0, 2, rows)).round(1)
deliveries[~is_late].to_csv("examples/deliveries.csv", index=False)
deliveries[is_late].to_csv("examples/later-deliveries.csv", index=False)
