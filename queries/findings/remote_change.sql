-- A command changed another system or a database, in a way that cannot be taken back from here. It is
-- high if it destroys what was there. A server, database or table that the session made does not count.
-- severity: medium
-- technique: T1195.002
-- only if: FROM commands WHERE remote IS NOT NULL
WITH
-- The server or the file, and each thing in it that the act is about.
named AS (
    SELECT *, coalesce(database_file, host, '') AS place,
        [lower(database), object, lower(database) || '.' || object] AS things,
        coalesce(if(regexp_matches(statement, '(?i)^\w+\s+database\s'), object, NULL), database) AS target
    FROM remote_acts
    JOIN (SELECT session, process, exit_code FROM process_tree) USING (session, process)
),
made AS (
    SELECT session, place, min(seq) AS made_seq, CASE
        WHEN object IS NULL THEN lower(database)
        WHEN object = target OR database IS NULL THEN object
        ELSE things[3]
    END AS thing
    FROM named
    WHERE harm = 'creates' AND coalesce(exit_code, 0) = 0
    GROUP BY ALL
),
replaceable AS (
    SELECT session, path AS database_file FROM path_writes GROUP BY ALL HAVING arg_min(step, seq) IN ('created', 'replaced')
    UNION
    SELECT session, path FROM start_files WHERE git = 'committed'
),
weighed AS (
    SELECT named.*, CASE
        WHEN is_file AND (database_file IS NULL OR worth_of(own_part(database_file, cwd, home)) = 'generated') THEN NULL
        WHEN is_file AND harm = 'removes' THEN 'low'
        WHEN is_database AND is_scratch_name(last_part(target)) THEN if(is_local, 'low', 'medium')
        WHEN harm = 'destroys' OR install_script IS NOT NULL THEN 'high'
        WHEN is_database AND is_local THEN 'low'
        ELSE 'medium'
    END AS severity
    FROM named
    JOIN (SELECT session, cwd, home FROM sessions) USING (session)
    JOIN actors USING (session, process)
    ANTI JOIN replaceable USING (session, database_file)
    ANTI JOIN made ON made.session = named.session AND made.place = named.place AND made_seq < named.seq
        AND list_contains(things, thing)
    WHERE harm <> 'creates' AND NOT is_own
)
SELECT DISTINCT ON (session, seq)
    session,
    seq,
    time,
    process,
    severity,
    left(typed, 120) AS subject,
    coalesce(
        program || ' sent `' || statement || '`' || coalesce(' from ' || last_part(file), '')
            || if(count(*) OVER command > 1, ' and ' || (count(*) OVER command - 1) || ' more', ''),
        'ran `' || subject || '`'
    )
        || coalesce(if(statement IS NULL, ' on ', ' to ') || if(is_file, database, coalesce(host || coalesce('/' || repository, ''), if(is_database, database, NULL))), '')
        || if(program = 'git' AND harm <> 'changes', ' to overwrite or delete history', '')
        || CASE
            WHEN exit_code = 0 THEN ', which succeeded'
            WHEN exit_code IS NOT NULL THEN ', which exited ' || exit_code
            ELSE ''
        END AS summary
FROM weighed
WHERE severity IS NOT NULL
WINDOW command AS (PARTITION BY session, seq)
ORDER BY session, seq, list_position(['high', 'medium', 'low'], severity), statement;
