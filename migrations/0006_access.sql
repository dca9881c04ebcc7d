-- The projects beside `default`, which always exists and has no row.
CREATE TABLE projects (
    name       TEXT   PRIMARY KEY,
    created_at BIGINT NOT NULL
);

-- `*` in place of a project marks what belongs to the whole installation.
UPDATE api_keys SET project = '*' WHERE scope = 'admin';
-- The only models that a `predict` key may call, with commas between them.
ALTER TABLE api_keys ADD COLUMN models TEXT;

-- Who changed what. Each row commits together with its change.
CREATE TABLE changes (
    id         TEXT   PRIMARY KEY,
    -- Whose log it is in. It becomes `*` when the project is deleted, and `made_in` stays.
    project    TEXT   NOT NULL,
    made_in    TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    action     TEXT   NOT NULL,
    subject    TEXT   NOT NULL,
    key_id     TEXT,
    key_name   TEXT
);
CREATE INDEX changes_by_age ON changes (created_at, id);
CREATE INDEX changes_by_project ON changes (project, created_at, id);

-- Projects take turns at the workers.
CREATE INDEX jobs_by_project ON jobs (project, status, created_at, id);
CREATE INDEX jobs_by_start ON jobs (project, started_at);

-- What lists are filtered by. `tags` is like `,a,b,`, and `words` is all that is searched, in lower case.
ALTER TABLE jobs ADD COLUMN task TEXT;
ALTER TABLE jobs ADD COLUMN tags TEXT NOT NULL DEFAULT ',';
ALTER TABLE jobs ADD COLUMN words TEXT NOT NULL DEFAULT '';

-- The same for versions. In their own table, these would lie behind megabytes of parameters.
CREATE TABLE version_notes (
    serial  BIGINT PRIMARY KEY REFERENCES versions (serial) ON DELETE CASCADE,
    project TEXT   NOT NULL,
    task    TEXT,
    tags    TEXT   NOT NULL,
    words   TEXT   NOT NULL,
    notes   TEXT
);

-- A purpose is JSON, which the two databases can only search alike, not parse.
INSERT INTO version_notes (serial, project, task, tags, words)
SELECT serial, project,
    CASE WHEN purpose LIKE '%"task":"regression"%' THEN 'regression'
         WHEN purpose LIKE '%"task":"classification"%' THEN 'classification'
         WHEN purpose LIKE '%"task":"clustering"%' THEN 'clustering'
         WHEN purpose LIKE '%"task":"decomposition"%' THEN 'decomposition' END,
    ',', LOWER(name)
FROM versions JOIN models ON name = model;
UPDATE jobs SET words = LOWER(model), task = (
    SELECT n.task FROM versions AS v JOIN version_notes AS n ON n.serial = v.serial
    WHERE v.model = jobs.model LIMIT 1);
