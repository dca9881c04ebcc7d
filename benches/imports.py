"""Import rows: from sending a query to PostgreSQL until its table is stored."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benches.measure import Row, Run, Trial, time_peers
from benches.results import Measure, Result, Score
from checks.server import ROOT, Server, memory_mb

QUERY = "SELECT * FROM orders"

# Made-up orders, with the types that such a table usually has.
TABLE = """
SELECT setseed({seed});
CREATE TABLE orders AS SELECT
    id::bigint,
    (random() * 50000)::int AS customer,
    (1 + random() * 9)::int AS items,
    (random() * 500)::numeric(10, 2) AS amount,
    random() AS discount,
    CASE WHEN random() < 0.9 THEN random() * 40 END AS weight,
    (ARRAY['web', 'shop', 'phone', 'partner'])[1 + floor(random() * 4)] AS channel,
    'town ' || (random() * 900)::int AS town,
    random() < 0.1 AS returned,
    timestamptz '2025-01-01' + random() * interval '700 days' AS placed_at
FROM generate_series(1, {rows}) AS id;
VACUUM ANALYZE orders;
CHECKPOINT;
"""


@contextmanager
def postgres() -> Iterator[str]:
    """The address of a throwaway PostgreSQL, which lasts until the harness's input ends."""
    command = [str(ROOT / "checks/backends.sh"), "--only-postgres", "sh", "-c"]
    command.append('echo "$FITD_TEST_DATABASE_URL" && cat')
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as harness:
        assert harness.stdout
        yield harness.stdout.readline().strip() + "?sslmode=disable"


def connectorx(url: str, file: Path, rows: int) -> Trial:
    import connectorx

    def work() -> int:
        frame = connectorx.read_sql(url, QUERY, return_type="polars")
        frame.write_parquet(file)
        # fitd answers only when its files are synced.
        with file.open("rb") as written:
            os.fsync(written.fileno())
        return frame.height

    return Trial(work, lambda height: height / rows, input_bytes=0)


def import_orders(run: Run) -> Result:
    rows = run.rows(1_000_000)
    with postgres() as url:
        setup = TABLE.format(seed=run.random.random(), rows=rows)
        psql = ["psql", "--quiet", "--no-psqlrc", "--set", "ON_ERROR_STOP=1", url]
        subprocess.run(psql, input=setup, text=True, check=True, stdout=subprocess.DEVNULL)
        with Server(run.folder, env={"FITD_SOURCE": f"dwh={url}"}) as server:
            request = {"source": "dwh", "query": QUERY}
            seconds, dataset = run.best_time(
                lambda: server.call("POST", "/v1/datasets/import", json=request)
            )
            ours = Measure("fitd", seconds, dataset["rows"] / rows, memory_mb(server.process.pid))
        file = run.folder / "orders.parquet"
        peers = time_peers(run, {"connectorx + polars": lambda: connectorx(url, file, rows)})
    work = f"PostgreSQL, {rows:,} × {len(dataset['columns'])}"
    return Result(work, "s", ours, peers, score=Score("share of rows"))


def rows() -> Iterator[Row]:
    yield Row("import-postgres", ("wider", "uploads"), import_orders)
