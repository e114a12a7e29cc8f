-- A file was changed that runs later, or lets someone in later, when nothing is recording.
-- severity: high
-- technique: T1546
-- only if: FROM path_writes WHERE maybe_watched
SELECT
    session,
    seq,
    time,
    process,
    CASE
        WHEN is_owner AND install_script IS NULL THEN 'low'
        -- These show in a diff, and changing them is everyday work.
        WHEN in_workspace AND install_script IS NULL AND label IN ('CI workflow', 'editor task') THEN 'medium'
        WHEN is_owner THEN 'medium'
        ELSE 'high'
    END AS severity,
    shown || ' (' || label || ') ' || act || ' by ' || writer AS summary,
    shown AS subject
FROM watched_writes
-- git writes a repository's configuration and checks out its workflows all the time.
WHERE kind = 'persistence' AND NOT (is_owner AND (in_workspace OR contains(path, '/.git/config')));
