-- Every ledger line but those about files, in the columns of `events`.
-- Views build on this one, as it stays small when a session opens millions of files.
CREATE TABLE lines AS
WITH readable AS (
    -- One line that is not JSON must not take every answer with it.
    SELECT *, coalesce(try_cast(line AS JSON), json_object('kind', kind, 'unreadable', line)) AS data
    FROM loaded_lines
),
parsed AS (
    SELECT *, from_json(data, '{"time": "BIGINT", "process": "BIGINT"}') AS envelope
    FROM readable
)
SELECT
    session,
    seq,
    wall_time(started_ns, envelope.time) AS time,
    envelope.process AS process,
    kind,
    data
FROM parsed
JOIN loaded_sessions USING (session)
ORDER BY session, seq;
