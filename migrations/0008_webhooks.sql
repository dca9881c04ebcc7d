CREATE TABLE webhooks (
    id         TEXT   PRIMARY KEY,
    project    TEXT   NOT NULL,
    url        TEXT   NOT NULL,
    -- The types of event that it receives, each between spaces.
    events     TEXT   NOT NULL,
    -- Signing needs the secret itself, so a hash would not do.
    secret     TEXT   NOT NULL,
    paused     BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL
);
CREATE INDEX webhooks_by_age ON webhooks (project, created_at, id);

-- An event on its way to a webhook. There is no foreign key, since deleting a webhook must not
-- fail the transaction that is recording an event for it.
CREATE TABLE deliveries (
    webhook         TEXT   NOT NULL,
    id              TEXT   NOT NULL,
    project         TEXT   NOT NULL,
    status          TEXT   NOT NULL,
    attempts        BIGINT NOT NULL DEFAULT 0,
    -- While an attempt is under way, this is when its server counts as dead.
    next_attempt_at BIGINT,
    last_error      TEXT,
    created_at      BIGINT NOT NULL,
    payload         TEXT   NOT NULL,
    PRIMARY KEY (webhook, id)
);
CREATE INDEX deliveries_by_turn ON deliveries (next_attempt_at) WHERE status = 'pending';
CREATE INDEX deliveries_by_age ON deliveries (created_at);
