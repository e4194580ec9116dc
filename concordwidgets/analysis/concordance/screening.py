"""Each marker against one half, corrected over all markers, outcomes and groups."""

from collections.abc import Callable
from typing import Any

import numpy as np

from concordwidgets.analysis.concordance.family import Drawn, correct
from concordwidgets.analysis.concordance.joint import Joint
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.study import Study
from concordwidgets.engine.inference.max_t import DRAWS, widened_scale
from concordwidgets.runtime.threads import serial_blas


def screened(
    study: Study, own: Arrays, joint: Callable[[int], Joint]
) -> tuple[Arrays, dict[str, Any]]:
    """Add `c_p_adjusted`, each horizon being a family. Also gives what the result records of it."""
    p, adjusted, tests = own["c_p"], np.empty_like(own["c_p"]), 0

    def drawn(horizon: int) -> Drawn:
        units = study.axes.stack({cell.place: [cell.units] for cell in study.cells})
        scale = widened_scale(own["c_se"], units)[:, :, horizon]
        return Drawn(joint(horizon), np.arange(scale.size), None, scale)

    with serial_blas():
        for k in range(study.axes.shape.horizon):
            by_draws = study.options.correction == "maxt"
            family = correct(study.options, p[:, :, k], drawn(k) if by_draws else None)
            adjusted[:, :, k], tests = family.p, max(tests, family.tests)
    return own | {"c_p_adjusted": adjusted}, recorded_screening(study) | {"c_family_size": tests}


def recorded_screening(study: Study) -> dict[str, Any]:
    options = study.options
    drawing = {"seed": int(options.seed), "draws": DRAWS} if options.correction == "maxt" else {}
    return {"c_correction": options.correction, **drawing}
