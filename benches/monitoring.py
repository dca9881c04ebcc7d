"""What monitoring costs. Where a row has a peer, it is fitd itself, doing less."""

from collections.abc import Iterator
from functools import partial
from statistics import median

import pandas as pd

from benches.load import ON_SERVER_CORE, Body, requests_per_second
from benches.measure import Row, Run, timed
from benches.results import Measure, Result
from benches.serving import PREDICT, draw_for, named_fields, train_fitd
from checks.server import Server, as_bytes, memory_mb

MONITORING = "/v1/models/bench/monitoring"
OUTCOMES = "/v1/models/bench/outcomes"
ROUNDS = 3

# Each request gets ids of its own. Making them anew would slow wrk, so it takes turns at many.
FRESH_IDS = """
local requests, turn = {}, 0
function init()
  for request = 1, %d do
    local row = 0
    local body = wrk.body:gsub("@ID@", function()
      row = row + 1
      return string.format("%%08x-%%d", math.random(2 ^ 31), row)
    end)
    requests[request] = wrk.format(nil, nil, nil, body)
  end
end
function request()
  turn = turn %% #requests + 1
  return requests[turn]
end
"""


def rate(run: Run, server: Server, body: Body, query: str = "", script: str = "") -> float:
    found = requests_per_second(run, server.url + PREDICT + query, body, script)
    # What is still to be stored would otherwise slow the other side.
    server.call("GET", MONITORING)
    return found


def counting(rows: int, run: Run) -> Result:
    """Both sides have a query, since a request without one takes a shorter way."""
    data = draw_for(run)
    body = named_fields(data.test.round(6).head(rows))
    with run.server(ON_SERVER_CORE) as server:
        train_fitd(run, server, data)
        sides = ["?monitor=true", "?monitor=false"]
        rounds = [[rate(run, server, body, query) for query in sides] for _ in range(ROUNDS)]
        counted, uncounted = map(median, zip(*rounds, strict=True))
        ours = Measure("fitd", counted, memory_mb=memory_mb(server.process.pid))
    peer = Measure("fitd with monitor=false", uncounted)
    return Result(f"counting, {rows:,} × 20 as json", "/s", ours, [peer], 0.9)


def keeping(rows: int, with_inputs: bool, run: Run) -> Result:
    data = draw_for(run)
    body = named_fields(data.test.round(6).head(rows).assign(id="@ID@"))
    script = FRESH_IDS % (20_000 // rows)
    with run.server(ON_SERVER_CORE) as server:
        train_fitd(run, server, data)
        rounds = []
        for _ in range(ROUNDS):
            counted = rate(run, server, body, script=script)
            server.call("PUT", MONITORING, json={"id": "id", "rows": with_inputs})
            rounds.append((rate(run, server, body, script=script), counted))
            report = server.call("GET", MONITORING)
            if report["not_kept"] or not report["kept"]:
                raise RuntimeError(f"{report['not_kept']} predictions were not kept.")
            memory = memory_mb(server.process.pid)
            server.call("PUT", MONITORING, json={"id": None})
            # A start erases what was just deleted, which would otherwise fall into the next round.
            server.stop()
            server.start()
    kept, counted = map(median, zip(*rounds, strict=True))
    work = f"keeping by id{' with rows' * with_inputs}, {rows:,} × 20 as json"
    ours, peer = Measure("fitd", kept, memory_mb=memory), Measure("fitd only counting", counted)
    return Result(work, "/s", ours, [peer], 0.5)


def outcomes(run: Run) -> dict[str, Result]:
    """Sending 10,000 outcomes and reading the report, as the kept predictions grow tenfold."""
    data, batch = draw_for(run), run.rows(100_000)
    table = data.test.sample(batch, replace=True, random_state=run.random).round(6)
    truth = pd.Series(data.truth)[table.index].to_numpy()
    taken = []
    with run.server() as server:
        train_fitd(run, server, data)
        server.call("PUT", MONITORING, json={"id": "id"})
        for at in range(10):
            ids = [f"order-{at}-{row}" for row in range(batch)]
            server.call("POST", PREDICT, data=table.assign(id=ids).to_parquet(index=False))
            if at in (0, 9):
                sent = as_bytes(pd.DataFrame({"id": ids, "y": truth}).head(10_000))
                server.call("GET", MONITORING)
                matching, _ = timed(partial(server.call, "POST", OUTCOMES, data=sent))
                taken.append((matching, run.best_time(partial(server.call, "GET", MONITORING))[0]))

    def grown(work: str, few: float, many: float) -> Result:
        note = f"{many / few:.1f}× the time with a tenth of them"
        return Result(f"{work}, {10 * batch:,} kept", "s", Measure("fitd", many), note=note)

    matchings, reports = zip(*taken, strict=True)
    return {"": grown("10,000 outcomes", *matchings), "-report": grown("the report", *reports)}


def rows() -> Iterator[Row]:
    listed, wider = ("listed", "monitoring"), ("wider", "monitoring")
    yield Row("monitor-1", listed, partial(counting, 1))
    yield Row("keep-1", listed, partial(keeping, 1, False))
    yield Row("monitor-1000", wider, partial(counting, 1000))
    yield Row("keep-1000", wider, partial(keeping, 1000, False))
    yield Row("keep-rows-1", wider, partial(keeping, 1, True))
    yield Row("outcomes", wider, outcomes)
