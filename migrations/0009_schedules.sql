-- The dataset that an import or a scoring job made. Where such a job has no model or reads no
-- dataset, those columns are empty.
ALTER TABLE jobs ADD COLUMN made_dataset TEXT;

CREATE TABLE schedules (
    project     TEXT   NOT NULL,
    name        TEXT   NOT NULL,
    paused      BIGINT NOT NULL,
    -- NULL if its expression never matches again.
    next_run_at BIGINT,
    created_at  BIGINT NOT NULL,
    plan        BYTEA  NOT NULL,
    PRIMARY KEY (project, name)
);
CREATE INDEX schedules_by_turn ON schedules (next_run_at) WHERE paused = 0;

CREATE TABLE schedule_runs (
    id          TEXT   PRIMARY KEY,
    project     TEXT   NOT NULL,
    schedule    TEXT   NOT NULL,
    status      TEXT   NOT NULL,
    -- Each change of a run moves it to a later step or ends it, and is conditional on both.
    step        TEXT   NOT NULL,
    -- The job that it waits for.
    job         TEXT,
    -- Until then one server is preparing the next step, which spares the others that work.
    held_until  BIGINT NOT NULL DEFAULT 0,
    -- What it made, and so what pruning may delete.
    dataset     TEXT,
    model       TEXT,
    version     BIGINT,
    scores      TEXT,
    -- NULL for a run that was asked for.
    due_at      BIGINT,
    created_at  BIGINT NOT NULL,
    finished_at BIGINT,
    error       BYTEA,
    details     BYTEA,
    -- The schedule as it was when the run began, until the run ends.
    plan        BYTEA
);
CREATE UNIQUE INDEX one_run_at_a_time ON schedule_runs (project, schedule) WHERE status = 'running';
CREATE INDEX runs_by_age ON schedule_runs (project, schedule, created_at, id);
