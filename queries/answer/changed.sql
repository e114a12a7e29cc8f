-- How many files were changed, leaving out what the session made and removed.
SELECT
    count(*) FILTER (area = 'workspace' AND outcome = 'edited') AS edited,
    count(*) FILTER (area = 'workspace' AND outcome = 'created') AS created,
    count(*) FILTER (area = 'workspace' AND outcome = 'moved') AS moved,
    count(*) FILTER (area = 'workspace' AND outcome = 'deleted') AS deleted,
    count(*) FILTER (NOT in_workspace AND NOT is_scratch) AS outside,
    count(*) FILTER (NOT in_workspace AND is_scratch) AS outside_in_scratch,
    (
        SELECT coalesce(list({'name': folder, 'count': files} ORDER BY files DESC, folder), [])
        FROM (SELECT folder, count(*) AS files FROM deletions GROUP BY ALL)
    ) AS deleted_from
FROM (
    SELECT *, area IN ('caches', 'temporary') OR area = 'agent state' AND role <> 'tool' AS is_scratch
    FROM path_outcomes
    LEFT JOIN (SELECT session, process, role FROM actors) USING (session, process)
)
WHERE NOT is_folder;
