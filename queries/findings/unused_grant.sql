-- Permissions were held and never used, so the session could do with fewer.
-- severity: low
-- needs: open unlink rename mkdir rmdir link symlink truncate chmod chown mknod exec connect send dns_question server_name tool_call settings grant
-- only if: FROM lines WHERE kind IN ('policy', 'settings', 'grant') AND regexp_matches(data, '"(under|pattern)"')
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    counted(count(*), 'grant', 'grants') || ' never used: ' || first_few(list(scope ORDER BY seq, scope)) AS summary
FROM unused_grants
JOIN sessions USING (session)
WHERE verdict = 'complete'
GROUP BY session;
