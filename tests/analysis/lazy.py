import xarray as xr

import concordwidgets as cw


def assert_same_but_for_flow(lazy, eager):
    """A lazy result has not counted the markers' gaps, so its record differs, but not its table."""
    xr.testing.assert_identical(lazy.assign_attrs(flow=""), eager.assign_attrs(flow=""))
    assert cw.table(lazy, "flow")["analysed"].equals(cw.table(eager, "flow")["analysed"])
