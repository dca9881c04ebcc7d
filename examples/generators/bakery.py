"""Made-up weekly sales of a bakery's three products in two shops, with some promotions.

The last 13 weeks are written apart: their promotions as a plan, and their sales as what happened.
"""

import numpy as np
import pandas as pd

random = np.random.default_rng(18)
weeks = pd.date_range("2021-10-04", "2024-12-30", freq="W-MON")
year = 2 * np.pi * weeks.day_of_year.to_numpy() / 365.25
# Each product's usual sales, and the logarithm of its season.
PRODUCTS = {
    "bread": (900, 0.05 * np.cos(year)),
    "cake": (200, 0.1 * np.cos(year) + 0.6 * np.exp(30 * (np.cos(year + 0.25) - 1))),
    "ice cream": (120, -0.7 * np.cos(year - 0.3)),
}

parts = []
for shop, size, growth in [("Harbour", 1.0, 0.001), ("Station", 1.5, 0.0)]:
    for product, (usual, season) in PRODUCTS.items():
        promo = (random.random(len(weeks)) < 0.12).astype(int)
        level = size * usual * np.exp(growth * np.arange(len(weeks)) + season) * (1 + 0.3 * promo)
        units = random.poisson(level * random.lognormal(0, 0.03, len(weeks)))
        columns = {"week": weeks, "shop": shop, "product": product, "promo": promo, "units": units}
        parts.append(pd.DataFrame(columns))

table = pd.concat(parts).sort_values("week", kind="stable")
is_coming = table.week > weeks[-14]
table[~is_coming].to_csv("examples/bakery.csv", index=False)
table[is_coming].drop(columns="units").to_csv("examples/bakery-plan.csv", index=False)
table[is_coming].to_csv("examples/bakery-later.csv", index=False)
