"""Made-up subscribers after a rise in fees. Long contracts no longer keep them."""

import numpy as np
import pandas as pd

random, rows = np.random.default_rng(2), 800
customers = pd.DataFrame(
    {
        "customer_id": [f"C{number}" for number in range(2001, 2001 + rows)],
        "contract": random.choice(["monthly", "one year", "two years"], rows, p=[0.5, 0.3, 0.2]),
        "months": random.integers(1, 73, rows),
        "fee": random.uniform(45, 125, rows).round(2),
        "support_calls": random.poisson(1.2, rows),
    }
)
log_odds = -1.4 - 0.03 * customers.months + 0.02 * customers.fee + 0.5 * customers.support_calls
left = np.where(random.random(rows) < 1 / (1 + np.exp(-log_odds)), "yes", "no")
customers.to_csv("examples/later-customers.csv", index=False)
customers[["customer_id"]].assign(left=left).to_csv("examples/who-left.csv", index=False)
