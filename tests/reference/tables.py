"""Writes one made-up table in each binary format, and some awkward files, for tests/tables.

Run it from anywhere, with the checks' requirements and xlwt.
"""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import xlwt
from pyarrow import feather, parquet
from scipy.io import savemat

FOLDER = Path(__file__).with_suffix("")
NAMES = ["town", "day", "weight", "count", "zip"]
ROWS: list[list[object]] = [
    ["Köln", datetime.date(2024, 1, 31), 1.5, 3, "01067"],
    ["北京", datetime.date(2024, 2, 29), None, -4, "80331"],
    ["Köln", datetime.date(1999, 12, 1), -0.25, 1200, "01067"],
]


def arrow_files() -> None:
    table = pa.Table.from_pylist([dict(zip(NAMES, row, strict=True)) for row in ROWS])
    parquet.write_table(table, FOLDER / "sales.parquet", store_schema=False)
    deltas = {"town": "DELTA_BYTE_ARRAY", "zip": "DELTA_LENGTH_BYTE_ARRAY"}
    bare = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    parquet.write_table(
        table, FOLDER / "deltas.parquet", store_schema=False, column_encoding=deltas, **bare
    )
    feather.write_feather(table, FOLDER / "sales.arrow", compression="zstd")
    with pa.ipc.new_stream(FOLDER / "sales.arrows", table.schema) as stream:
        stream.write_table(table)
    kinds = {
        "id": [2**62 + 1, 2**62 + 2],
        "flag": [True, None],
        "price": [Decimal("1.10"), Decimal("-2.25")],
        "at": pa.array([1_700_000_000_500, None], pa.timestamp("ms", tz="Asia/Tokyo")),
        "clock": [datetime.time(18, 30), datetime.time(0, 0, 5)],
        "level": pa.array(["a", "b"]).dictionary_encode(),
        "place": [{"x": 1.0}, None],
        "tags": [["a"], []],
    }
    parquet.write_table(pa.table(kinds), FOLDER / "kinds.parquet", store_schema=False)
    nested = pa.array([1])
    for _ in range(40):
        nested = pa.StructArray.from_arrays([nested], ["a"])
    parquet.write_table(pa.table({"a": nested}), FOLDER / "deep.parquet", store_schema=False)
    zeros = pa.table({"text": ["0" * 500_000] * 4})
    plain = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
    parquet.write_table(zeros, FOLDER / "bomb.parquet", store_schema=False, **plain)
    feather.write_feather(zeros, FOLDER / "bomb.arrow", compression="zstd")


def frames() -> None:
    """A frame of pandas with the types that only its schema tells, and Spark's INT96."""
    times = pd.to_datetime(["2024-03-16 00:30", "2024-07-16 00:30"])
    days = pd.to_datetime(["1969-12-24", "2024-02-14"])
    periods = {"year": "Y", "quarter": "Q", "month": "M", "week": "W", "week_to_friday": "W-FRI"}
    columns = {
        "at": times.tz_localize("Europe/Berlin"),
        "lap_us": pd.to_timedelta([6_019_000, -500], "ms").as_unit("us"),
        "lap_ns": pd.to_timedelta([6019 * 10**9, 250], "ns"),
        "opens": [datetime.time(18, 30), datetime.time(0, 0, 5, 250_000)],
        **{name: days.to_period(step) for name, step in (periods | {"day": "D"}).items()},
        "grade": pd.Categorical([3, 1]),
        "zip": ["80331", "10115"],
        "amount": ["12", "1500"],
        "depth": np.array([-999.9, 99_999_999], dtype=np.float32),
        "plain": [100_000_000, 7],
    }
    frame = pd.DataFrame(columns, index=["b", "a"])
    frame.to_parquet(FOLDER / "frame.parquet")
    frame.to_feather(FOLDER / "frame.arrow")
    until = pa.table(
        {"until": [datetime.datetime(2024, 3, 15, 18, 30), datetime.datetime(9999, 12, 31)]}
    )
    spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    parquet.write_table(until, FOLDER / "int96.parquet", **spark)


def workbooks() -> None:
    frame = pd.DataFrame(ROWS, columns=NAMES)
    frame.to_excel(FOLDER / "sales.xlsx", index=False)
    frame.to_excel(FOLDER / "sales.ods", index=False)
    lines: list[list[object]] = [[*NAMES], *ROWS]
    old = xlwt.Workbook()
    sheet, as_date = old.add_sheet("Sales"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, cells in enumerate(lines):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, *([as_date] if row and column == 1 else []))
    old.save(FOLDER / "sales.xls")

    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active["A1"] = "Made up for a test"
    sheet = book.create_sheet("Report")
    for line in [
        [None, "Rates by region"],
        [],
        [None, "region", "zip", "rate", "count"],
        [None, "north", 1067, 0.07, 10],
        [None, None, 80331, 0.5, 20],
        [None, "south", 2134, 0.125, 30],
        [None, "Total", None, None, 60],
        [],
        [None, "Source: a made-up survey"],
    ]:
        sheet.append(line)
    sheet.merge_cells("B1:E1")
    sheet.merge_cells("B4:B5")
    for row in (4, 5, 6):
        sheet[f"C{row}"].number_format, sheet[f"D{row}"].number_format = "00000", "0.0%"
    book.save(FOLDER / "report.xlsx")

    book = openpyxl.Workbook()
    for line in [["size", "twice"], [1, 2], [2, "=2*A3"], [3, "=2*A4"]]:
        book.active.append(line)
    book.create_sheet("Totals")["A1"] = "=SUM(Sheet!A2:A4)"
    book.save(FOLDER / "formulas.xlsx")


def several_sheets() -> None:
    """A blank form, a hidden list, and a table whose header has merged cells."""
    book = openpyxl.Workbook()
    form, codes, sales = book.worksheets[0], book.create_sheet("Codes"), book.create_sheet("Sales")
    form.title, codes.sheet_state = "Form", "hidden"
    form.append(["shop", "sold", "lost", "note"])
    for code in [["code", "rate"], ["a", 1], ["b", 2]]:
        codes.append(code)
    sales.append(["shop", 2023, None, 2024])
    sales.append([None, "sold", "lost", "sold", "lost"])
    for area in ["A1:A2", "B1:C1", "D1:E1"]:
        sales.merge_cells(area)
    for row in [["Bern", 12, 1, 15, 0], ["Oslo", 30, 4, 28, 2], ["Rome", 9, 0, 11, 3]]:
        sales.append(row)
    book.save(FOLDER / "sheets.xlsx")


def matlab_files() -> None:
    matrix = np.array([[1.5, 2], [3, 4], [5, np.nan]])
    labels = np.array(["no", "yes", "no"], dtype=object)[:, None]
    variables = {"X": matrix, "y": np.array([0, 1, 1], np.uint8), "label": labels}
    savemat(FOLDER / "even.mat", variables | {"settings": {"k": 3}})
    uneven = {"X": matrix, "Xval": matrix[:2] + 10, "yval": np.array([[7], [8]])}
    savemat(FOLDER / "uneven.mat", uneven, do_compression=True)
    savemat(FOLDER / "bomb.mat", {"X": np.zeros((1000, 250))}, do_compression=True)


FOLDER.mkdir(exist_ok=True)
arrow_files()
frames()
workbooks()
several_sheets()
matlab_files()
