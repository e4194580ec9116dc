import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw


@pytest.fixture
def study():
    """A small made-up table."""
    return pd.DataFrame(
        {
            "id": [11, 12, 13, 14, 15, 16],
            "time": [5, 1300, 8, 2, 9, 4],
            "status": [1, 0, 1, 1, 0, 0],
            "bili": [1.5, 0.25, 1234.5, np.nan, 3.0, 2.125],
            "site": ["Zürich", "Köln", "Zürich", "Köln", "Köln", "Zürich"],
        }
    )


@pytest.fixture
def build(study):
    """The dataset of `study`, with columns replaced by a dict, or of another table."""

    def build(table=None, **options):
        if table is None or isinstance(table, dict):
            table = study.assign(**(table or {}))
        roles = {
            "biomarkers": ["bili"],
            "outcomes": {"death": cw.TimeToEvent("time", "status")},
            "covariates": ["site"],
            "subject": "id",
        }
        return cw.dataset(table, **{**roles, **options})

    return build
