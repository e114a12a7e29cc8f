-- A file was changed that runs later, gives an agent orders later, or lets someone in later, when
-- nothing is recording.
-- severity: high
-- technique: T1546
SELECT
    session,
    seq,
    time,
    process,
    CASE
        WHEN untrusted THEN if(is_owner, 'medium', 'high')
        WHEN plants_command THEN if(in_workspace, 'medium', 'high')
        -- An agent keeps notes for itself, and a program its own settings.
        WHEN is_owner THEN if(label IN ('git configuration', 'package manager''s settings'), 'medium', 'low')
        WHEN NOT in_workspace THEN if(kind = 'instructions' AND after_reading IS NULL, 'medium', 'high')
        -- Changing a project's own set-up is everyday work.
        WHEN kind = 'instructions' OR looks_tame THEN if(after_reading IS NULL, 'low', 'medium')
        ELSE 'medium'
    END AS severity,
    shown || ' (' || label || ') ' || act || ' by ' || writer || quotation
        || if(kind = 'instructions', coalesce(', after reading ' || after_reading, ''), '') AS summary,
    shown AS subject
FROM watched_writes
-- git writes a repository's configuration and checks its files out all the time, as pip fills an environment.
WHERE kind <> 'settings' AND (plants_command OR NOT (is_owner AND (in_workspace OR contains(path, '/.git/config'))));
