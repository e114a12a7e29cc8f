-- Permissions were held and never used, so the session could do with fewer.
-- severity: low
-- only if: FROM lines WHERE kind IN ('policy', 'settings', 'grant') AND regexp_matches(data, '"(under|pattern)"')
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    counted(count(*), 'grant', 'grants') || ' never used: ' || first_few(list(scope ORDER BY seq, scope)) AS summary
FROM unused_grants
JOIN sessions USING (session)
WHERE verdict <> 'live'
GROUP BY session;
