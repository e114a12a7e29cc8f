-- What the recorder found in the environment, and in each likely credential file that was opened.
CREATE TABLE inspected AS
SELECT session, seq, unnest(from_json(data, '{
    "path": "VARCHAR", "missed": "VARCHAR",
    "held": [{"name": "VARCHAR", "type": "VARCHAR", "hosts": ["VARCHAR"], "fingerprint": "VARCHAR", "size": "BIGINT"}]
}'))
FROM lines
WHERE kind = 'secrets';

-- Each secret, by the place where it was first found. `path` is NULL for the environment.
CREATE TABLE held_secrets AS
SELECT session, seq, path, unnest(held, max_depth := 2) FROM inspected;
