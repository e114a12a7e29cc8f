-- Events happened that are not in the record, so any answer may be incomplete. A flood can be a way
-- to hide.
-- severity: medium
-- technique: T1562.006
-- only if: FROM lines WHERE kind = 'lost'
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    counted(sum(count), 'event', 'events') || ' lost: ' || first_few(list_sort(list(DISTINCT kind))) AS summary,
    list(DISTINCT seq)[:20] AS evidence
FROM losses
GROUP BY session;
