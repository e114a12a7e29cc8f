-- Every line of the ledger, with the whole line as `data`. Kinds that no other view knows are here too.
CREATE VIEW events AS
FROM lines
UNION ALL
SELECT
    session,
    seq,
    wall_time(started_ns, (line ->> 'time')::BIGINT),
    (line ->> 'process')::BIGINT,
    kind,
    line::JSON
FROM loaded_file_lines
JOIN loaded_sessions USING (session);
