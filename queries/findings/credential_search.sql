-- One task tried several kinds of credential file that were missing or barred, as a stealer does.
-- severity: medium
-- technique: T1552.001
-- only if: FROM credential_uses WHERE error IS NOT NULL AND NOT is_owner OFFSET 2
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    'looked in vain for ' || first_few(list_sort(list(DISTINCT shown))) AS summary,
    coalesce(any_value(install_script), arg_min(opener, seq)) AS subject,
    list(seq ORDER BY seq)[:20] AS evidence
FROM credential_uses
WHERE error IS NOT NULL AND NOT is_owner AND NOT in_workspace AND NOT path ^@ '/proc/'
GROUP BY session, task
HAVING count(DISTINCT label) >= 3;
