-- The rows that a dataset shares with earlier ones. In order of `position`, they come before those
-- of its own file.
CREATE TABLE shared_rows (
    dataset   TEXT   NOT NULL,
    position  BIGINT NOT NULL,
    -- The folder of a file of columns. It outlives the dataset that it was made for.
    folder    TEXT   NOT NULL,
    file_rows BIGINT NOT NULL,
    -- Which of those rows the dataset has: the lengths of a gap and of a run, in turn.
    kept      BYTEA  NOT NULL,
    PRIMARY KEY (dataset, position)
);
CREATE INDEX shared_rows_by_folder ON shared_rows (folder);

-- Folders that have lost a user, and may hold something that is no longer needed.
CREATE TABLE released_folders (
    folder      TEXT NOT NULL,
    released_by TEXT NOT NULL,
    PRIMARY KEY (folder, released_by)
);

-- Work that processes do in turn. A lock ends by itself unless its holder renews it.
CREATE TABLE locks (
    name       TEXT   PRIMARY KEY,
    holder     TEXT   NOT NULL,
    held_until BIGINT NOT NULL
);

-- How many deletions there have been, and of how many the database's files hold no trace.
ALTER TABLE installation ADD COLUMN deletions BIGINT NOT NULL DEFAULT 0;
ALTER TABLE installation ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
UPDATE installation SET deletions = 1;

-- 1 once the job has had to make way for a smaller one.
ALTER TABLE jobs ADD COLUMN preempted BIGINT NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_size ON jobs (status, preempted, cells, created_at, id);
