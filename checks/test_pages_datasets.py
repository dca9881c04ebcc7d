"""Bringing files to the pages, adding rows, and correcting how they were read. All are made up."""

import os
import re
from collections.abc import Callable
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from uuid import uuid4

import pandas as pd
from playwright.sync_api import Page, expect
from scipy.io import savemat

from checks.browser import (
    Visit,
    at_root_and_behind_a_prefix,
    choose,
    drop,
    expect_news,
    follow,
    press,
    unfold,
)
from checks.server import Json, Server

AMBIGUOUS_DATES = "day,sold\n01/02/2024,1\n02/02/2024,4\n03/02/2024,2\n"


def new_name() -> str:
    return f"table{uuid4().hex[:8]}"


def open_dataset(visit: Visit, server: Server, dataset: Json, **options: object) -> Page:
    page = visit(server, f"/#/datasets/{dataset['id']}", **options)
    expect(page.get_by_role("heading", name="How it was read")).to_be_visible()
    return page


def newest_rows(server: Server, name: str) -> list[Json]:
    return server.rows(server.call("GET", f"/v1/datasets/{name}"))


@at_root_and_behind_a_prefix
def test_a_file_dropped_on_a_dataset_adds_its_rows(server: Server, visit: Visit) -> None:
    dataset = server.upload("week,sold\n1,10\n2,20\n")
    page = open_dataset(visit, server, dataset)
    drop(page, "next week.csv", "sold,week\n30,3\n")
    expect_news(page, "had 2 rows, and now has 3")
    choose(page, "Replace rows with the same", "week")
    drop(page, "revised.csv", "week,sold\n3,33\n4,40\n")
    expect_news(page, "had 3 rows, and now has 4")
    assert [row["sold"] for row in newest_rows(server, dataset["name"])] == [10, 20, 33, 40]
    # Its file has only the added rows, so reading that again would lose the others.
    expect(page.locator("summary", has_text="Correct")).to_have_count(0)
    open_dataset(visit, server, dataset)
    follow(page, "Open the newest")
    expect(page.get_by_text("4 rows · 2 columns")).to_be_visible()


@at_root_and_behind_a_prefix
def test_a_file_takes_a_name_in_use_only_when_told_to(server: Server, visit: Visit) -> None:
    name = server.upload("x,y\n1,2\n3,5\n", name=f"{new_name()}_é")["name"]
    page = visit(server, "/#/datasets")
    for answer, heading, rows in [
        ("Cancel", "Datasets", 2),
        ("Keep both", f"{name}-2", 2),
        ("Add the rows", name, 3),
        ("Replace it", name, 1),
    ]:
        follow(page, "Datasets")
        expect(page.get_by_role("heading", name="Drop a file here")).to_be_visible()
        drop(page, f"{name.replace('_', ' ')}.2030.csv", "x,y\n7,9\n")
        press(page.get_by_role("dialog"), answer)
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        assert len(newest_rows(server, name)) == rows


@at_root_and_behind_a_prefix
def test_each_correction_changes_only_what_it_names(server: Server, visit: Visit) -> None:
    lines = ["price;weight;us;uk;zip;days;balance;note"]
    for row in range(200):
        days = -1 if row % 10 == 0 else 300 + row % 50
        note = "n/k" if row == 7 else "ok"
        day = f"{row % 28 + 1:02}"
        dates = f"01/{day}/2024;{day}/01/2024"
        lines.append(f"{row},5;1.{row:03};{dates};{10115 + row % 9};{days};{row - 100};{note}")
    dataset = server.upload("\n".join(lines))
    expected = server.rows(dataset)
    page = open_dataset(visit, server, dataset)

    def expect_only(news: str, change: Callable[[Json], Json]) -> None:
        expect_news(page, news)
        expected[:] = [row | change(row) for row in expected]
        assert newest_rows(server, dataset["name"]) == expected

    press(page.get_by_role("row", name=re.compile("^zip number")), "number")
    choose(page, "Type of zip", "category")
    press(page, "Change this column")
    expect_only("Type of zip: category", lambda row: {"zip": str(row["zip"])})

    press(page, "Read -1 as a gap")
    expect_only("gap in days", lambda row: {"days": None if row["days"] == -1 else row["days"]})

    unfold(page, "Correct it")
    page.get_by_label("Read as a gap", exact=True).fill("n/k, 301")
    press(page, "Read again")
    expect_only(
        "n/k", lambda row: {name: None for name, cell in row.items() if cell in ("n/k", 301)}
    )

    unfold(page, "Correct it")
    choose(page, "Encoding", "Western (windows-1252)")
    press(page, "Read again")
    expect_only("Encoding", lambda row: {})

    follow(page, "Datasets")
    expect(page.get_by_role("link", name=dataset["name"])).to_have_count(1)


def test_a_correction_outlasts_one_of_the_layout(server: Server, visit: Visit) -> None:
    dataset = server.upload(AMBIGUOUS_DATES, date_order="mdy", types="sold:category")
    page = open_dataset(visit, server, dataset, refusals=(422,))
    unfold(page, "Correct it")
    page.get_by_label("Rows skipped").fill("1")
    press(page, "Read again")
    expect_news(page, "corrections of single columns no longer apply")
    assert [row["c1"][:10] for row in newest_rows(server, dataset["name"])] == [
        "2024-01-02",
        "2024-02-02",
        "2024-03-02",
    ]


def test_a_warning_speaks_as_the_form_does_and_can_be_acted_on(
    server: Server, visit: Visit
) -> None:
    dataset = server.upload("year,length\nAD,m\n2019,4.5\n2024,6.25\n2021,5\n")
    page = open_dataset(visit, server, dataset)
    expect(page.get_by_text("2019 to 2024, mean 2021")).to_be_visible()
    expect(page.locator(".notes")).to_contain_text("Row of units: no keeps it")
    press(page, "Read it so")
    expect(page.get_by_text("4 rows · 2 columns")).to_be_visible()


@at_root_and_behind_a_prefix
def test_a_sheet_is_picked_from_a_list(server: Server, visit: Visit, tmp_path: Path) -> None:
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"a": [1, 2], "b": [3, 5]}).to_excel(book, sheet_name="2029", index=False)
        pd.DataFrame({"c": [1, 2, 4], "d": [3, 5, 9]}).to_excel(
            book, sheet_name="Q1, Q2", index=False
        )
    page = open_dataset(visit, server, server.upload(path))
    page.get_by_label("Sheet").first.select_option("Q1, Q2")
    press(page, "Read this sheet")
    expect(page.get_by_text("3 rows · 2 columns")).to_be_visible()


@at_root_and_behind_a_prefix
def test_a_refused_file_is_settled_from_a_list(
    server: Server, visit: Visit, tmp_path: Path
) -> None:
    path = tmp_path / f"{new_name()}.mat"
    savemat(path, {"X": [[1.0], [2.0], [4.0]], "y": [[2.0], [4.0], [9.0]], "Xval": [[3.0], [5.0]]})
    page = visit(server, refusals=(422,))
    page.locator("input[type=file]").set_input_files(path)
    choose(page, "Variables", "X")
    choose(page, "Variables", "y")
    press(page, "Try again")
    expect(page.get_by_text("3 rows · 2 columns")).to_be_visible()


def test_settling_one_column_of_dates_leaves_the_others(server: Server, visit: Visit) -> None:
    name = new_name()
    page = visit(server, refusals=(422,))
    expect(page.get_by_role("heading", name="Drop a file here")).to_be_visible()
    drop(
        page,
        f"{name}.csv",
        "us,uk,day\n01/13/2024,13/01/2024,01/02/2024\n01/14/2024,14/01/2024,03/02/2024\n",
    )
    choose(page, "Date order of day", "day first")
    press(page, "Try again")
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    assert [day[:10] for day in newest_rows(server, name)[0].values()] == [
        "2024-01-13",
        "2024-01-13",
        "2024-02-01",
    ]


@at_root_and_behind_a_prefix
def test_a_refused_url_is_settled_from_a_list(
    start_server: Callable[..., Server], visit: Visit, tmp_path: Path
) -> None:
    (tmp_path / "sales é.csv").write_text(AMBIGUOUS_DATES)
    server = start_server("--import-host", "127.0.0.1")
    page = visit(server, refusals=(422,))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as files:
        Thread(target=files.serve_forever, args=(0.01,), daemon=True).start()
        unfold(page, "Import from a URL")
        page.get_by_label("Address of the file").fill(
            f"http://127.0.0.1:{files.server_port}/sales%20%C3%A9.csv"
        )
        press(page, "Import")
        expect(page.get_by_role("alert")).to_contain_text("is ambiguous")
        expect(page.get_by_role("alert")).not_to_contain_text("date_order")
        choose(page, "Date order", "day first")
        press(page, "Try again")
        expect(page.get_by_text(re.compile("2024-02-01.* to 2024-02-03"))).to_be_visible()
        files.shutdown()


@at_root_and_behind_a_prefix
def test_a_file_that_was_mended_meanwhile_is_asked_for_again(
    server: Server, visit: Visit, tmp_path: Path
) -> None:
    path = tmp_path / f"{new_name()}.csv"
    path.write_text(AMBIGUOUS_DATES)
    os.utime(path, (1e9, 1e9))
    page = visit(server, refusals=(422,), outages=True)
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_label("Date order")).to_be_focused()
    path.write_text("day,sold\n2024-02-01,1\n2024-02-02,4\n")
    press(page, "Try again")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you chose it")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("2 rows · 2 columns")).to_be_visible()
