"""Made-up subscribers. Short contracts, calls to support and high fees make them leave."""

import numpy as np
import pandas as pd

random, rows = np.random.default_rng(1), 1500
customers = pd.DataFrame(
    {
        "customer_id": [f"C{number:04}" for number in range(1, rows + 1)],
        "contract": random.choice(["monthly", "one year", "two years"], rows, p=[0.5, 0.3, 0.2]),
        "months": random.integers(1, 73, rows),
        "fee": random.uniform(20, 110, rows).round(2),
        "support_calls": random.poisson(1.2, rows),
    }
)
log_odds = (
    -1.6
    + customers.contract.map({"monthly": 0, "one year": -1.3, "two years": -2.5})
    - 0.03 * customers.months
    + 0.02 * customers.fee
    + 0.5 * customers.support_calls
)
left = random.random(rows) < 1 / (1 + np.exp(-log_odds))
customers.assign(left=np.where(left, "yes", "no"))[:-5].to_csv("examples/churn.csv", index=False)
customers[-5:].to_csv("examples/current-customers.csv", index=False)
