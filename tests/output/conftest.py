import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw

AWKWARD = ["=1+1", "<b>x</b>", "$a_b", "50% & up", "µg/dL", "$x$ | [y]", "_low", "#N/A"]


def simulated(names, subjects=150):
    """Markers of falling quality, a censored outcome with a competing event, and a score."""
    random = np.random.default_rng(3)
    truth = random.normal(size=subjects)
    noise = random.normal(size=(subjects, len(names))) * np.linspace(0.5, 4, len(names))
    end = random.uniform(0, 6, subjects)
    table = pd.DataFrame(truth[:, None] + noise, columns=names).assign(
        id=[f"PATIENT-{k}" for k in range(subjects)],
        time=np.minimum(np.exp(truth), end),
        status=np.where(np.exp(truth) > end, 0, random.choice([1, 1, 1, 2], subjects)),
        score=truth + random.normal(size=subjects),
        arm=random.choice(["$A$", "_B"], subjects),
        site=[f"SITE-{k % 15}" for k in range(subjects)],
        weight=random.uniform(1, 3, subjects),
    )
    return cw.dataset(
        table,
        biomarkers=names,
        outcomes={
            "death": cw.TimeToEvent("time", "status", event=1, competing=2),
            "score": "score",
        },
        covariates=["arm", "site", "weight"],
        subject="id",
    )


@pytest.fixture(scope="session")
def study():
    return simulated


@pytest.fixture(scope="session")
def names():
    return AWKWARD


@pytest.fixture(scope="session")
def awkward():
    return simulated(AWKWARD)


@pytest.fixture(scope="session")
def pbc():
    return cw.examples.pbc().sel(biomarker=["bili", "albumin", "chol", "copper"])


@pytest.fixture(scope="session")
def compared(pbc):
    return cw.compare(pbc)


@pytest.fixture(scope="session")
def wide():
    return cw.compare(simulated([f"m{k}" for k in range(200)]))
