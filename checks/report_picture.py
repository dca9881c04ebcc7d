"""Makes docs/report.png from the made-up houses: `python -m checks.report_picture`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from checks.chromium import chromium
from checks.server import HOUSES, ROOT, Server

WIDTH = 1100


def main() -> None:
    with TemporaryDirectory() as folder, Server(Path(folder)) as server, chromium() as browser:
        houses = server.upload(HOUSES, name="houses")
        features = ["size", "district"]
        server.train(houses, model="price", target="price", algorithm="linear", features=features)
        page = browser.new_page(viewport={"width": WIDTH, "height": 1000}, device_scale_factor=1.2)
        page.goto(f"{server.url}/#/models/price")
        for name in ("fit", "predicted_vs_actual"):
            page.locator(f"[data-plot={name}] img").wait_for()
        bottom = page.locator("[data-plot=fit]").evaluate("x => x.getBoundingClientRect().bottom")
        page.screenshot(
            path=ROOT / "docs/report.png",
            clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 15},
        )


if __name__ == "__main__":
    main()
