import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw


@pytest.fixture
def exposures():
    """A simulated survey: `lead` has one limit, `smoke` has three, and `zinc` has none."""
    random, n = np.random.default_rng(1), 480
    lead, smoke, zinc = random.lognormal(size=(3, n))
    limit = random.choice([0.3, 0.6, 1.0], n)
    linear = 0.5 * np.log2(lead) + 0.3 * np.log2(smoke)
    return pd.DataFrame(
        {
            "lead": np.maximum(lead, 0.7),
            "lead_under": lead < 0.7,
            "smoke": np.maximum(smoke, limit),
            "smoke_under": smoke < limit,
            "zinc": zinc,
            "score": linear + random.normal(size=n),
            "ill": (random.logistic(size=n) < linear) * 1,
            "visits": random.poisson(np.exp(linear / 2)),
            "sex": random.choice(["f", "m"], n),
            "age": random.normal(60, 10, n),
            "weight": random.integers(1, 5, n),
            "stratum": np.arange(n) % 8,
            "psu": np.arange(n) // 8 % 2,
        }
    )


@pytest.fixture
def study():
    def build(table, **options):
        markers = [cw.Censored(name, f"{name}_under") for name in ("lead", "smoke")]
        covariates = ["sex", "age"] + ([] if options else ["weight", "stratum", "psu"])
        outcomes = ["score", "ill", "visits"]
        return cw.dataset(table, [*markers, "zinc"], outcomes, covariates, **options)

    return build
