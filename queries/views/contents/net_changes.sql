-- Each file in the workspace that differs between the start and the end.
CREATE TABLE net_changes AS
WITH ends AS (
    SELECT
        session,
        data ->> 'path' AS path,
        max(seq) AS seq,
        first(data -> 'before' ORDER BY seq) AS before,
        last(data -> 'after' ORDER BY seq) AS after
    FROM lines
    WHERE kind = 'version'
    GROUP BY ALL
)
SELECT
    session,
    path,
    change_between(before, after) AS change,
    seq,
    coalesce(after ->> 'missed', before ->> 'missed') AS missed,
    (before ->> 'hash') IS NOT NULL AS restorable
FROM ends
WHERE change IS NOT NULL;
