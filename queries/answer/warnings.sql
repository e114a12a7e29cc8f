-- What the recorder said limits this record.
SELECT min(seq) AS seq, data ->> 'code' AS code, arg_min(data ->> 'message', seq) AS message
FROM lines
WHERE kind = 'warning'
GROUP BY code
UNION ALL
SELECT min(seq), 'discarded', 'reports were discarded: ' || string_agg(total || ' ' || reason, ', ' ORDER BY reason)
FROM (SELECT min(seq) AS seq, reason, sum(count) AS total FROM discarded GROUP BY reason)
HAVING count(*) > 0
UNION ALL
SELECT min(seq), 'versions_limit',
    counted(count(*), 'version', 'versions') || ' of ' || counted(count(DISTINCT data ->> 'path'), 'file', 'files')
        || ' did not fit in the store''s limit for a session, so some diffs are missing'
FROM lines
WHERE kind = 'version' AND (data ->> '$.after.missed') = 'limit'
HAVING count(*) > 0
ORDER BY 1;
