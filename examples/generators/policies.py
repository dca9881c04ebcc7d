"""Made-up motor policies.

In the country, a driver of 40 has 0.25 claims a year. Each year of age takes 2% off that, a town
multiplies it by 1.3 and a city by 1.8. A claim costs 1,200 on average, or 2,400 for a van.
"""

import numpy as np
import pandas as pd

random, rows = np.random.default_rng(2), 3000
policies = pd.DataFrame(
    {
        "age": random.integers(18, 76, rows),
        "area": random.choice(["city", "country", "town"], rows),
        "vehicle": random.choice(["car", "van"], rows, p=[0.7, 0.3]),
        "years": random.uniform(0.1, 3, rows).round(2),
    }
)
area_factor = policies.area.map({"country": 1, "town": 1.3, "city": 1.8})
rate = 0.25 * 0.98 ** (policies.age - 40) * area_factor
policies["claims"] = random.poisson(rate * policies.years)
mean_cost = policies.vehicle.map({"car": 1200, "van": 2400})
# Each claim's cost is gamma with the shape 2, and so their sum is gamma too.
policies["cost"] = random.gamma(2 * policies.claims, mean_cost / 2).round().astype(int)
policies.to_csv("examples/policies.csv", index=False)

quotes = [(22, "city", "car", 1), (40, "country", "car", 1), (40, "country", "van", 1)]
pd.DataFrame(quotes, columns=policies.columns[:4]).to_csv("examples/quotes.csv", index=False)
