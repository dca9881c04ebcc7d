"""Made-up card payments. A few are stolen cards, used at night and abroad, and two are slips."""

import numpy as np
import pandas as pd

random, rows = np.random.default_rng(1), 1400
PRICES = {"grocer": 6, "cafe": 4, "fuel": 45, "clothes": 30}
shop = random.choice(list(PRICES), rows, p=[0.45, 0.25, 0.15, 0.15])
items = np.where(shop == "fuel", 1, 1 + random.poisson(np.where(shop == "grocer", 8, 1)))
minutes = 1440 * random.integers(0, 90, rows) + random.integers(8 * 60, 21 * 60, rows)
country = random.choice(["NO", "SE", "DK"], rows, p=[0.8, 0.12, 0.08]).astype(object)
amount = items * pd.Series(shop).map(PRICES).to_numpy() * random.lognormal(0, 0.15, rows)

stolen = random.choice(rows, 24, replace=False)
minutes[stolen] += 60 * (random.integers(0, 7, 24) - minutes[stolen] // 60 % 24)
country[stolen[::3]] = random.choice(["BR", "US", "TH"], 8)
amount[stolen] *= random.uniform(1, 3, 24)
# Only some of the owners have complained.
fraud = np.where(np.isin(np.arange(rows), stolen[:16]), "yes", "")

payments = pd.DataFrame(
    {
        "time": pd.Timestamp("2030-01-01") + pd.to_timedelta(minutes, unit="min"),
        "shop": shop,
        "country": country,
        "items": items,
        "amount": amount.round(2),
        "fraud": fraud,
    }
).sort_values("time", ignore_index=True)
payments.insert(0, "payment_id", [f"P{number:04}" for number in range(1, rows + 1)])
payments.loc[211, "amount"] *= 100
payments.loc[640, "shop"] = "grocre"
payments.round({"amount": 2}).to_csv("examples/payments.csv", index=False)

new = pd.DataFrame(
    [
        ["P1401", "2030-04-02 12:10:00", "grocer", "NO", 9, 51.20],
        ["P1402", "2030-04-03 03:40:00", "clothes", "US", 2, 118.00],
        ["P1403", "2030-04-03 17:25:00", "fuel", "SE", 1, 47.90],
    ],
    columns=payments.columns[:-1],
)
new.to_csv("examples/new-payments.csv", index=False)
