"""An alias switches atomically."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import requests
from pytest import approx

from checks.server import Server

CLIENTS = 6


def test_an_alias_flipped_under_load_fails_no_request(empty_server: Server) -> None:
    server, done = empty_server, Event()

    def train_version(slope: int) -> None:
        table = "x,y\n" + "".join(f"{x}.5,{slope * (x + 0.5)}\n" for x in range(30))
        assert server.train(table, model="line", target="y", algorithm="linear")["version"] == slope

    def predict_until_done() -> Counter[int]:
        versions: Counter[int] = Counter()
        with requests.Session() as session:
            session.trust_env = False
            while not done.is_set():
                reply = session.post(f"{server.url}/v1/models/line/predict", json={"x": 10})
                assert reply.status_code == 200, reply.text
                answer = reply.json()
                assert answer["predictions"] == approx([10 * answer["version"]])
                versions[answer["version"]] += 1
        return versions

    train_version(1)
    train_version(2)
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(predict_until_done) for _ in range(CLIENTS)]
        try:
            for flip in range(200):
                version = 2 - flip % 2
                server.call("PUT", "/v1/models/line/aliases/default", json={"version": version})
                served = server.call("POST", "/v1/models/line/predict", json={"x": 1})
                assert served["version"] == version
                if flip == 100:
                    train_version(3)
        finally:
            done.set()
        assert set(sum((client.result() for client in clients), Counter())) == {1, 2}
