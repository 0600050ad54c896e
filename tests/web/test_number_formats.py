"""Numbers look on the page as they did in their file."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gbald._web.service import LabelService
from gbald.campaign import Campaign

ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
#: A value, its format, and what is shown.
CELLS = [
    (0.1 + 0.2, "General", "0.3"),
    (1234.5, "#,##0.00", "1,234.50"),
    (2.675, "0.00", "2.68"),
    (0.155, "0%", "16%"),
    (-0.0425, "0.0%", "-4.3%"),
    (-1200, '"$"#,##0', "-$1,200"),
    (-1200, "#,##0;[Red](#,##0)", "(1,200)"),
    (19.9, "#,##0.00\\ [$€-407]", "19.90 €"),
    (-5, ACCOUNTING, "$(5.00)"),
    (0, ACCOUNTING, "$-"),
    (12, '0.0" kg"', "12.0 kg"),
    (7, "000", "007"),
    (0.5, "#.0#", ".5"),
    (2_500_000, '0.0#"m"', "2500000.0m"),
    (12_400, '#,##0,"k"', "12k"),
    # Formats that are not followed leave the plain number, and never a wrong one.
    (2_500_000, '0.0,,"m"', "2500000"),
    (1.25, "# ?/?", "1.25"),
    (12345, "0.00E+00", "12345"),
    (5551234, "000-0000", "5551234"),
    (150, '[>100]"high" 0;0', "150"),
]


def shown_cells(pool, name):
    service = LabelService(Campaign.create(pool.with_name("run"), pool).folder)
    items = sorted(service.search("r")["items"], key=lambda item: item["row"])
    return [dict(item["fields"])[name] for item in items]


def test_a_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["id", "x", "amount"])
    for row, (value, number_format, _) in enumerate(CELLS):
        book.active.append([f"r{row}", row % 3, value])
        book.active.cell(row + 2, 3).number_format = number_format
    book.save(tmp_path / "pool.xlsx")
    assert shown_cells(tmp_path / "pool.xlsx", "amount") == [shown for *_, shown in CELLS]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_binary_fractions(tmp_path, dtype):
    amounts = np.array([0.1 + 0.2, 19.99, 3, np.nan], dtype)
    table = pa.table({"id": ["r0", "r1", "r2", "r3"], "amount": amounts})
    pq.write_table(table, tmp_path / "pool.parquet")
    assert shown_cells(tmp_path / "pool.parquet", "amount") == ["0.3", "19.99", "3", ""]
