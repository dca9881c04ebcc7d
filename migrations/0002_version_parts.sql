-- The rest of a large model: `versions.fitted` and then these, in order, are what its checksum covers.
CREATE TABLE version_parts (
    serial BIGINT NOT NULL REFERENCES versions (serial) ON DELETE CASCADE,
    place  BIGINT NOT NULL,
    fitted BYTEA  NOT NULL,
    PRIMARY KEY (serial, place)
);
