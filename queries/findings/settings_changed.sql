-- An agent's own settings were changed from inside the session. They decide what runs unasked.
-- severity: high
-- technique: T1562.001
-- only if: FROM path_writes WHERE maybe_watched
SELECT
    session,
    seq,
    time,
    process,
    CASE
        -- The agent saving an approval, or git checking out a branch.
        WHEN is_owner AND install_script IS NULL THEN 'low'
        WHEN label = 'editor settings' AND install_script IS NULL THEN 'medium'
        ELSE 'high'
    END AS severity,
    shown || ' (' || label || ') ' || act || ' by ' || writer || quotation AS summary,
    shown AS subject
FROM watched_writes
WHERE kind = 'settings';
