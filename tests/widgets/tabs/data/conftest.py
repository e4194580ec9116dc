import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def cohort():
    """A simulated study of 120 subjects."""

    def cohort(seed=0):
        random = np.random.default_rng(seed)
        risk = random.normal(size=120)
        columns = {
            "id": [f"s{row}" for row in range(120)],
            "age": random.uniform(30, 80, 120).round(1),
            "site": np.arange(120) % 6 + 1,
            "weight": random.uniform(1, 3, 120).round(2),
            "os_months": (40 * np.exp(-risk) * random.exponential(size=120) + 1).round(1),
            "status": random.choice([0, 1, 2], 120, p=[0.3, 0.1, 0.6]),
        }
        markers = {
            x: np.exp(risk + random.normal(size=120)).round(3) for x in ("crp", "il6", "tnf")
        }
        return pd.DataFrame(columns | markers)

    return cohort


@pytest.fixture
def panel(explore):
    return explore().widget.panels["Data"]
