"""Does a marker predict censoring? The censoring weights assume that none does.

The roles are exchanged: being censored becomes the event. If censoring is independent of a marker,
whoever is censored at a time is a random draw from those at risk then, so Harrell's C is one half.
"""

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.concordance import concordance
from concordwidgets.analysis.study.options import Options
from concordwidgets.data.layout import CODE_COORDINATES, TIME_TO_EVENT
from concordwidgets.runtime.errors import InputError
from concordwidgets.runtime.status import CENSORED

# The variables of a result of `concordance`, by the names that `diagnostics` gives them.
VARIABLES = {
    "censoring_c": "c",
    "censoring_c_low": "c_low",
    "censoring_c_high": "c_high",
    "censoring_p_adjusted": "c_p_adjusted",
    "censoring_direction": "direction",
}


def predict_censoring(data: xr.Dataset, options: Options, horizons: np.ndarray) -> xr.Dataset:
    """Each marker's C for the time to censoring, up to each outcome's horizon.

    Subjects are compared within the strata and censoring groups, as the weights are estimated. The
    result is empty where there is no time to event, or nobody to compare.
    """
    timed = data["kind"].values == TIME_TO_EVENT
    if not timed.any():
        return xr.Dataset()
    data = data.isel(outcome=timed).drop_vars(CODE_COORDINATES, errors="ignore")
    time, censored = data["response"].values, data["event"].values == CENSORED
    exchanged = data.assign(
        # At a tied time events come first, so those who have one cannot be censored then.
        response=(data["response"].dims, np.where(censored, np.nextafter(time, np.inf), time)),
        event=(data["event"].dims, censored.astype(np.int8)),
    )
    ends = zip(data["outcome"].values, horizons[timed], strict=True)
    try:
        found = concordance(
            exchanged,
            method="harrell",
            horizon={name: float(end) if end > 0 else None for name, end in ends},
            strata=list(dict.fromkeys([*options.strata, *options.censoring_by])),
            **{name: getattr(options, name) for name in ("by", "weights", "cluster", "level")},
            progress=options.progress,
        )
    except InputError:  # Strata such as matched pairs may hold nobody who was censored first.
        return xr.Dataset()
    tests = {name: found[own].reset_coords(drop=True) for name, own in VARIABLES.items()}
    return xr.Dataset(tests).compute()
