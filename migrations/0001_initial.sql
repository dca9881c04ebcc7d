-- One schema for SQLite and PostgreSQL. Times are microseconds since 1970 by the database's clock,
-- flags are 0 or 1, and BYTEA columns hold JSON. Large columns come last, where SQLite can skip them.

-- Exactly one row.
CREATE TABLE installation (
    singleton     BIGINT PRIMARY KEY CHECK (singleton = 1),
    id            TEXT   NOT NULL,
    -- Whether a blob store has been marked with this id.
    has_blobs     BIGINT NOT NULL DEFAULT 0,
    -- Counts changes to models and keys. Servers poll it to keep their snapshots fresh.
    revision      BIGINT NOT NULL DEFAULT 0,
    keys_revision BIGINT NOT NULL DEFAULT 0,
    -- Never returns to 0, so that deleting the last key does not open the server.
    keys_required BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE api_keys (
    id          TEXT   PRIMARY KEY,
    name        TEXT   NOT NULL,
    scope       TEXT   NOT NULL,
    created_at  BIGINT NOT NULL,
    secret_hash BYTEA  NOT NULL
);

CREATE TABLE datasets (
    id          TEXT   PRIMARY KEY,
    name        TEXT   NOT NULL,
    created_at  BIGINT NOT NULL,
    -- XXH3 of the file as it was uploaded. The file of columns carries its own.
    checksum    BIGINT NOT NULL,
    description BYTEA  NOT NULL
);
CREATE INDEX datasets_by_age ON datasets (created_at, id);
CREATE INDEX datasets_by_name ON datasets (name, created_at, id);

CREATE TABLE jobs (
    id                 TEXT   PRIMARY KEY,
    status             TEXT   NOT NULL,
    model              TEXT   NOT NULL,
    dataset            TEXT   NOT NULL,
    validation_dataset TEXT,
    -- Rows times columns, by which small jobs get past large ones.
    cells              BIGINT NOT NULL,
    attempts           BIGINT NOT NULL DEFAULT 0,
    -- Drawn anew by each claim. Every write of a running job is conditional on it.
    lease              TEXT,
    lease_until        BIGINT,
    process            TEXT,
    version            BIGINT,
    promoted           BIGINT NOT NULL DEFAULT 0,
    created_at         BIGINT NOT NULL,
    started_at         BIGINT,
    finished_at        BIGINT,
    progress           BYTEA,
    timings            BYTEA,
    error              BYTEA,
    request            BYTEA  NOT NULL
);
CREATE INDEX jobs_by_age ON jobs (created_at, id);
CREATE INDEX jobs_by_status ON jobs (status, created_at, id);

CREATE TABLE histories (
    job    TEXT  PRIMARY KEY,
    points BYTEA NOT NULL
);

-- The trials of a search that idle workers may take. They last as long as the job's lease.
CREATE TABLE trials (
    job         TEXT   NOT NULL,
    job_lease   TEXT   NOT NULL,
    place       BIGINT NOT NULL,
    lease       TEXT,
    lease_until BIGINT,
    trial       BYTEA  NOT NULL,
    outcome     BYTEA,
    PRIMARY KEY (job_lease, place)
);

-- A row outlives its last version, so that a version number is never used twice.
CREATE TABLE models (
    name         TEXT   PRIMARY KEY,
    last_version BIGINT NOT NULL,
    -- The installation's revision when its versions or aliases last changed.
    revision     BIGINT NOT NULL,
    -- The same, for when it last lost a version.
    pruned       BIGINT NOT NULL DEFAULT 0,
    created_at   BIGINT NOT NULL,
    -- The target and task that all its versions share.
    purpose      BYTEA  NOT NULL
);
CREATE INDEX models_by_age ON models (created_at, name);
CREATE INDEX models_by_revision ON models (revision);

CREATE TABLE versions (
    model      TEXT   NOT NULL REFERENCES models (name),
    version    BIGINT NOT NULL,
    -- The revision that added it: one number that names it among the versions of all models.
    serial     BIGINT NOT NULL UNIQUE,
    job        TEXT,
    dataset    TEXT,
    created_at BIGINT NOT NULL,
    -- XXH3 of `fitted`.
    checksum   BIGINT NOT NULL,
    summary    BYTEA  NOT NULL,
    report     BYTEA  NOT NULL,
    fitted     BYTEA  NOT NULL,
    evidence   BYTEA,
    PRIMARY KEY (model, version)
);

CREATE TABLE aliases (
    model   TEXT   NOT NULL,
    alias   TEXT   NOT NULL,
    version BIGINT NOT NULL,
    PRIMARY KEY (model, alias),
    FOREIGN KEY (model, version) REFERENCES versions (model, version)
);

-- What each Idempotency-Key created.
CREATE TABLE idempotency (
    key_hash     BYTEA  PRIMARY KEY,
    request_hash BYTEA  NOT NULL,
    resource     TEXT   NOT NULL,
    created_at   BIGINT NOT NULL
);
CREATE INDEX idempotency_by_age ON idempotency (created_at);
