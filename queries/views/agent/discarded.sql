-- Counts of messages that were not sealed, as they were oversized, malformed or part of a flood.
CREATE VIEW discarded AS
WITH counts AS (
    SELECT session, seq, time, process,
        unnest(map_entries((data -> 'counts')::MAP(VARCHAR, BIGINT))) AS entry
    FROM lines
    WHERE kind = 'discarded'
)
SELECT session, seq, time, process, entry.key AS reason, entry.value AS count
FROM counts;
