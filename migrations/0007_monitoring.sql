-- Which of a model's predictions are kept, and for how long. Without `id_column`, none are.
ALTER TABLE models ADD COLUMN id_column TEXT;
ALTER TABLE models ADD COLUMN keep_days BIGINT NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN keeps_rows BIGINT NOT NULL DEFAULT 0;

-- What all servers together have counted of a version on one day. Days are UTC's, from 1970.
-- Like the kept predictions, this outlives its version, and goes with its model.
CREATE TABLE traffic (
    project TEXT   NOT NULL,
    model   TEXT   NOT NULL,
    version BIGINT NOT NULL,
    day     BIGINT NOT NULL,
    counts  BYTEA  NOT NULL,
    PRIMARY KEY (model, version, day)
);
CREATE INDEX traffic_by_day ON traffic (day);

-- Predictions that are kept by id. A row holds up to some thousands, since a row for each could not
-- be written as fast as they are made.
CREATE TABLE kept_segments (
    id          TEXT   PRIMARY KEY,
    project     TEXT   NOT NULL,
    model       TEXT   NOT NULL,
    version     BIGINT NOT NULL,
    day         BIGINT NOT NULL,
    predictions BIGINT NOT NULL,
    outcomes    BIGINT NOT NULL,
    -- When an outcome last arrived for one of them.
    outcome_day BIGINT NOT NULL DEFAULT 0,
    has_inputs  BIGINT NOT NULL,
    -- Four bytes for each id, by which a search passes over most segments.
    hashes      BYTEA  NOT NULL,
    -- The names and types of the inputs.
    inputs      BYTEA  NOT NULL,
    -- Protocol Buffers, as `monitor/kept.rs` defines them.
    records     BYTEA  NOT NULL
);
CREATE INDEX kept_segments_by_day ON kept_segments (model, version, day, id);

-- A row lasts as long as its version has drifted or degraded, so that each episode is announced once.
CREATE TABLE alerts (
    serial  BIGINT NOT NULL REFERENCES versions (serial) ON DELETE CASCADE,
    kind    TEXT   NOT NULL,
    project TEXT   NOT NULL,
    since   BIGINT NOT NULL,
    message TEXT   NOT NULL,
    PRIMARY KEY (serial, kind)
);
