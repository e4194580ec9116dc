"""A file stands alone, and is never left half written."""

import io

import openpyxl
import pandas as pd
import pytest

import concordwidgets as cw


@pytest.mark.parametrize("journal", [False, True])
@pytest.mark.parametrize("format", ["csv", "markdown", "latex", "xlsx"])
def test_every_file_names_its_estimator_horizon_design_and_subgroup(pbc, format, journal):
    result = cw.as_slice(cw.compare(pbc, method="harrell", horizon=2000, strata="sex"), "adults")
    file = cw.table_bytes(cw.table(result, journal=journal), format)
    if format == "xlsx":
        text = " ".join(row[0] for row in openpyxl.load_workbook(io.BytesIO(file))["Notes"].values)
    else:
        text = pd.read_csv(io.BytesIO(file))["basis"][11] if format == "csv" else file.decode()
    for fact in ("Harrell's C", "up to 2,000 days", "within strata of sex", "Subgroup: adults"):
        assert fact in text


def test_a_failed_write_leaves_the_earlier_file(compared, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError("The disk is full.")

    monkeypatch.setattr("os.fsync", fail)
    for name, write in {"a.csv": cw.table, "a.html": cw.report}.items():
        (path := tmp_path / name).write_text("earlier")
        with pytest.raises(OSError, match="full"):
            write(compared.isel(biomarker=0, versus=1, outcome=0), path=path)
        assert path.read_text() == "earlier"
