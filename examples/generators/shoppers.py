"""Made-up shoppers of three kinds: occasional ones, regulars and bulk buyers."""

import numpy as np
import pandas as pd

random = np.random.default_rng(3)


def shoppers(rows: int, orders: int, basket: int, discounted: float, app: float) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "orders": 1 + random.poisson(orders - 1, rows),
            "basket": random.normal(basket, basket / 5, rows).round(2),
            "discounted": random.beta(30 * discounted, 30 * (1 - discounted), rows).round(2),
            "channel": random.choice(["app", "web"], rows, p=[app, 1 - app]),
        }
    )


kinds = [
    shoppers(300, orders=3, basket=35, discounted=0.6, app=0.2),
    shoppers(200, orders=30, basket=45, discounted=0.15, app=0.9),
    shoppers(100, orders=8, basket=220, discounted=0.2, app=0.1),
]
table = pd.concat(kinds).sample(frac=1, random_state=random)
table.insert(0, "customer_id", [f"S{number:03}" for number in range(1, len(table) + 1)])
table.to_csv("examples/shoppers.csv", index=False)
