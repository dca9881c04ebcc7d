"""FastAPI serving `page.html` from memory, and drawing `points.npy` with matplotlib."""

from io import BytesIO
from pathlib import Path

import numpy as np
from fastapi import FastAPI, Response
from matplotlib.figure import Figure

page = Path("page.html").read_bytes()
points = np.load("points.npy")
app = FastAPI()


@app.get("/")
async def show_page() -> Response:
    return Response(page, media_type="text/html")


@app.get("/plot.svg")
async def show_plot() -> Response:
    figure, drawn = Figure(), BytesIO()
    figure.subplots().plot(*points, ".")
    figure.savefig(drawn, format="svg")
    return Response(drawn.getvalue(), media_type="image/svg+xml")
