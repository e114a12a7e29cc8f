-- How many files were changed, leaving out caches, packages and what the session made and removed.
SELECT
    count(*) FILTER (area = 'workspace' AND outcome = 'edited') AS edited,
    count(*) FILTER (area = 'workspace' AND outcome = 'created') AS created,
    count(*) FILTER (area = 'workspace' AND outcome = 'moved') AS moved,
    count(*) FILTER (area = 'workspace' AND outcome = 'deleted') AS deleted,
    count(*) FILTER (NOT in_workspace AND area <> 'git') AS outside,
    (
        SELECT coalesce(list({'name': folder, 'count': files} ORDER BY files DESC, folder), [])
        FROM (SELECT folder, count(*) AS files FROM deletions GROUP BY ALL)
    ) AS deleted_from
FROM path_outcomes
WHERE matters AND NOT is_folder;
