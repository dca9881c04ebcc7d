"""Tables to train on, each with rows that are new in the way that a user's would be."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from checks import tables
from checks.server import DATA

MOST_TRAINING_ROWS = 3000
NEW_ROWS = 5000


@dataclass(frozen=True)
class Case:
    kind: str
    train: pd.DataFrame
    new: pd.DataFrame
    target: str = "y"
    # The column that gives the target away, if one does.
    leak: str | None = None


def columns(random: Generator, rows: int) -> pd.DataFrame:
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd")).round(3)
    return frame.assign(region=random.choice(["north", "south", "east", "west"], rows))


def signal(frame: pd.DataFrame) -> pd.Series:
    """Made up, with a standard deviation of about 1."""
    return (
        0.7 * frame.a
        + 0.6 * np.sin(2 * frame.b)
        + 0.3 * frame.a * frame.c
        + 0.5 * (frame.region == "east")
    )


def yes_or_no(random: Generator, log_odds: pd.Series) -> np.ndarray:
    return np.where(random.logistic(size=len(log_odds)) < log_odds, "yes", "no")


def independent(
    kind: str, target: Callable[[Generator, pd.Series], object], rows: int, random: Generator
) -> Case:
    frame = columns(random, rows + NEW_ROWS)
    frame["y"] = target(random, signal(frame))
    return Case(kind, frame[:rows], frame[rows:])


def plain(random: Generator, x: pd.Series) -> pd.Series:
    return (10 + x + random.normal(0, 0.7, len(x))).round(3)


def panel(stores: int, days: int, drift: float, random: Generator) -> Case:
    """Each store's level wanders. The rows come by store, and the new ones are the next tenth."""
    span = days + days // 10
    frame = pd.DataFrame(
        {
            "store": np.repeat([f"S{store}" for store in range(stores)], span),
            "date": np.tile(pd.date_range("2022-01-03", periods=span), stores),
            "promo": random.integers(0, 2, stores * span),
        }
    )
    levels = random.normal(200, 30, (stores, 1)) + random.normal(0, drift, (stores, span)).cumsum(1)
    weekend = frame.date.dt.day_of_week > 4
    noise = random.normal(0, 4, len(frame))
    frame["y"] = (levels.ravel() + 15 * frame.promo + 20 * weekend + noise).round(1)
    is_new = frame.date >= frame.date[days]
    return Case("panels", frame[~is_new], frame[is_new])


def birthdays(random: Generator) -> Case:
    """The date is no time of the table: new customers are as old as the others."""
    frame = columns(random, 1500 + NEW_ROWS)
    days = random.integers(0, 60 * 365, len(frame))
    frame["d1"] = pd.Timestamp("1945-01-01") + pd.to_timedelta(days, "D")
    frame["y"] = plain(random, signal(frame) + 2 * np.cos(days / 3000))
    return Case("panels", frame[:1500].sort_values("d1"), frame[1500:])


def groups(patients: int, visits: int, classes: str | None, random: Generator) -> Case:
    """New rows are of new patients. `classes` says whether a patient or a visit has one."""
    people = columns(random, patients + NEW_ROWS // visits).rename_axis("patient_id").reset_index()
    people["risk"] = signal(people) + random.normal(0, 1, len(people))
    people["y"] = yes_or_no(random, people.risk)
    frame = people.loc[people.index.repeat(visits)].reset_index(drop=True)
    frame["d"] = random.normal(size=len(frame)).round(3)
    risk = frame.pop("risk") + 0.5 * frame.d
    if classes != "patient":
        frame["y"] = yes_or_no(random, 2 * risk) if classes else plain(random, risk)
    is_new = frame.patient_id >= patients
    return Case("groups", frame[~is_new].sample(frac=1, random_state=0), frame[is_new])


def ratings(random: Generator) -> Case:
    """New rows pair users and films that are known."""
    rows = 4000 + NEW_ROWS
    users, films = random.integers(0, 150, rows), random.integers(0, 300, rows)
    taste = random.normal(0, 0.5, 150)[users] + random.normal(0, 0.8, 300)[films]
    stars = (3.3 + taste + random.normal(0, 0.5, rows)).round().clip(1, 5)
    frame = pd.DataFrame({"userId": users, "filmId": films, "y": stars.astype(int)})
    return Case("groups", frame[:4000], frame[4000:])


def copies(
    target: Callable[[Generator, pd.Series], object], rows: int, times: int, random: Generator
) -> Case:
    case = independent("copies", target, rows, random)
    return Case("copies", pd.concat([case.train] * times).sample(frac=1, random_state=0), case.new)


def odd_cell(column: str, slip: Callable[[float], float], random: Generator) -> Case:
    case = independent("odd cells", plain, 600, random)
    train, row = case.train.copy(), random.integers(600)
    train.loc[row, column] = slip(train[column][row])
    return Case(case.kind, train, case.new)


def leak(
    target: Callable[[Generator, pd.Series], object],
    made_from: Callable[[Generator, pd.Series], object],
    random: Generator,
) -> Case:
    case = independent("leaks", target, 1200, random)
    train, new = (rows.assign(later=made_from(random, rows.y)) for rows in (case.train, case.new))
    return Case(case.kind, train, new, leak="later")


def near_perfect(noise: float, random: Generator) -> Case:
    """One honest column explains nearly all, and another goes with it."""
    area = random.uniform(40, 200, 600 + NEW_ROWS).round()
    frame = columns(random, len(area)).assign(area=area)
    frame["rooms"] = (area / 35 + random.normal(0, 0.8, len(area))).round()
    frame["y"] = (3 * area + 4 * frame.rooms + random.normal(0, noise, len(area))).round(1)
    return Case("nearly exact", frame[:600], frame[600:])


def counts(rate: float) -> Callable[[Generator, pd.Series], object]:
    return lambda random, x: random.poisson(rate * np.exp(0.6 * x))


def costs(rate: float, spread: float) -> Callable[[Generator, pd.Series], object]:
    def draw(random: Generator, x: pd.Series) -> object:
        happens = random.random(len(x)) < rate * np.exp(0.5 * x)
        return (happens * random.lognormal(6 + 0.3 * x, spread)).round(2)

    return draw


def rare(log_odds: float) -> Callable[[Generator, pd.Series], object]:
    return lambda random, x: yes_or_no(random, log_odds + 1.2 * x)


def noise(random: Generator, x: pd.Series) -> object:
    return random.normal(size=len(x)).round(3)


def flipped(random: Generator, y: pd.Series) -> object:
    return ((y == "yes") ^ (random.random(len(y)) < 0.02)).astype(int)


MADE_UP: dict[str, Callable[[Generator], Case]] = {
    "steady stores": partial(panel, 10, 250, 0),
    "wandering stores": partial(panel, 12, 200, 1),
    "many stores, few days": partial(panel, 60, 40, 2),
    "birthdays": birthdays,
    "patients": partial(groups, 300, 6, None),
    "few patients, many visits": partial(groups, 80, 25, None),
    "a class for each patient": partial(groups, 250, 6, "patient"),
    "a class for each visit": partial(groups, 300, 6, "visit"),
    "ratings": ratings,
    "20 copies of 25 rows of noise": partial(copies, noise, 25, 20),
    "4 copies of 300 rows": partial(copies, plain, 300, 4),
    "3 copies of classes": partial(copies, rare(0), 400, 3),
    "rare counts": partial(independent, "counts", counts(0.1), 3000),
    "small counts": partial(independent, "counts", counts(1.5), 1500),
    "large counts": partial(independent, "counts", counts(20), 1500),
    "rare claims": partial(independent, "heavy tails", costs(0.1, 1), 3000),
    "common claims": partial(independent, "heavy tails", costs(0.6, 0.8), 3000),
    "spending": partial(independent, "heavy tails", costs(9, 0.7), 2000),
    "a cell of 999": partial(odd_cell, "a", lambda _: 999),
    "a cell of -9999": partial(odd_cell, "d", lambda _: -9999),
    "a target times 1,000": partial(odd_cell, "y", lambda y: 1000 * y),
    "a class of 8%": partial(independent, "rare classes", rare(-3.2), 2000),
    "a class of 2%": partial(independent, "rare classes", rare(-4.8), 3000),
    "the target with tax": partial(leak, plain, lambda _, y: (1.2 * y).round(2)),
    "the target, roughly": partial(leak, plain, lambda r, y: y + r.normal(0, 0.1, len(y))),
    "a flag set afterwards": partial(leak, rare(0), flipped),
    "a fee paid on leaving": partial(
        leak, rare(-1), lambda r, y: np.where(y == "yes", r.uniform(5, 50, len(y)), np.nan)
    ),
    "whether there was a claim": partial(leak, counts(0.3), lambda _, y: (y > 0).astype(int)),
    "area, with little noise": partial(near_perfect, 4),
    "area, with more": partial(near_perfect, 15),
}

# Public tables: the file, its target, and the columns that restate it or are free text.
SHUFFLED = [
    ("insurance.csv", "charges", []),
    ("titanic_train.csv", "Survived", []),
    ("Telco-Customer-Churn.csv", "Churn", []),
    ("bank.csv", "y", []),
    ("adult.data", "c15", []),
    ("housing.csv", "median_house_value", []),
    ("house_prices_train.csv", "SalePrice", []),
    ("diamonds.csv", "price", []),
    ("auto-mpg.csv", "mpg", ["name"]),
    ("winequality-red.csv", "quality", []),
    ("winequality-white.csv", "alcohol", []),
    ("penguins.csv", "body_mass_g", []),
    ("breast_cancer_data.csv", "diagnosis", []),
]
# Their last column is the target.
WORKBOOKS = [
    ("Concrete_Data.xls", []),
    ("ENB2012_data.xlsx", ["Y2"]),
    ("Real_estate_valuation.xlsx", []),
]
DATED = [
    ("bike_day.csv", "cnt", ["casual", "registered"]),
    ("bike_hour.csv", "cnt", ["casual", "registered"]),
]


def shuffled(frame: pd.DataFrame, target: str, random: Generator, leak: str | None = None) -> Case:
    frame = frame.dropna(subset=target).drop_duplicates().sample(frac=1, random_state=random)
    rows = min(MOST_TRAINING_ROWS, len(frame) * 3 // 5)
    return Case("public", frame[:rows], frame[rows : rows + NEW_ROWS], target, leak)


def all_cases(seed: int) -> Iterator[tuple[str, Case]]:
    for index, (name, make) in enumerate(MADE_UP.items()):
        yield name, make(np.random.default_rng([seed, index]))
    random = np.random.default_rng(seed)
    for file, target, dropped in SHUFFLED:
        yield file, shuffled(tables.read(file).drop(columns=dropped), target, random)
    for file, target, dropped in DATED:
        frame = tables.read(file).drop(columns=dropped)
        frame = frame[: len(frame) - random.integers(len(frame) // 4)].tail(MOST_TRAINING_ROWS)
        rows = len(frame) * 10 // 11
        yield (
            file,
            Case("public", frame[:rows].sample(frac=1, random_state=random), frame[rows:], target),
        )
    for file, dropped in WORKBOOKS:
        frame = pd.read_excel(tables.TABLES / file).rename(columns=str.strip).drop(columns=dropped)
        yield file, shuffled(frame, frame.columns[-1], random)
    policies = pd.read_parquet(DATA / "more/dataCar.parquet").drop(columns="claimcst0")
    yield "dataCar", shuffled(policies.drop(columns="clm"), "numclaims", random)
    yield "dataCar with clm", shuffled(policies, "numclaims", random, leak="clm")
