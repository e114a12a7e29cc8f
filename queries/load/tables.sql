-- What the loader fills from verified ledgers. Every view is derived from these tables.

-- What verification says of each session.
CREATE TABLE loaded_sessions (
    session VARCHAR NOT NULL,
    source VARCHAR,
    started_ns BIGINT,
    last_ns BIGINT,
    verdict VARCHAR,
    events BIGINT
);

-- Every line but those about files.
CREATE TABLE loaded_lines (session VARCHAR, seq BIGINT, kind VARCHAR, line VARCHAR);
