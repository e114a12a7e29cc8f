-- Events that happened and are not in the ledger, by the kind of line that each would have been.
CREATE VIEW losses AS
SELECT session, seq, time, process, loss.key AS kind, loss.value AS count
FROM (
    SELECT *, unnest(map_entries((data -> 'counts')::MAP(VARCHAR, BIGINT))) AS loss
    FROM lines
    WHERE kind = 'lost'
);
