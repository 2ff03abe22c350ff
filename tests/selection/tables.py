"""Made-up tables with known structure."""

import numpy as np
import pandas as pd


def customers(n=300, seed=0):
    """`churn` follows `age` and `plan` with noise, and `spend` follows `age`."""
    rng = np.random.default_rng(seed)
    age, plan = rng.uniform(18, 80, n).round(3), rng.choice(["basic", "plus", "pro"], n)
    churn = (age > 60) | ((plan == "basic") & (age < 30))
    return pd.DataFrame(
        {
            "customer_id": [f"{seed:02}{row:04}" for row in range(n)],
            "age": age,
            "plan": plan,
            "spend": (age * 10 + rng.normal(0, 60, n)).round(2),
            "churn": np.where(churn ^ (rng.random(n) < 0.1), "yes", "no"),
        }
    )
