-- Each process as the kernel saw it: `processes` without the tool calls.
CREATE TABLE process_tree AS
WITH RECURSIVE
births AS (
    SELECT session, seq, time, process, kind = 'adopt' AS adopted, unnest(from_json(data, '{
        "parent": "BIGINT", "pid": "BIGINT", "inner_pid": "BIGINT", "namespaces": ["VARCHAR"],
        "exe": "VARCHAR", "argv": ["VARCHAR"], "cwd": "VARCHAR"
    }'))
    FROM lines
    WHERE kind IN ('adopt', 'fork')
),
exits AS (
    SELECT session, process, max(time) AS ended, max((data ->> 'code')::INTEGER) AS exit_code,
        max(data ->> 'signal') AS signal
    FROM lines
    WHERE kind = 'exit'
    GROUP BY ALL
),
-- The lines that say what a process runs from then on.
programs AS (
    SELECT session, seq, process, exe, argv, cwd, if(interpreter IS NOT NULL, path, NULL) AS script
    FROM execs
    WHERE error IS NULL
    UNION ALL
    SELECT session, seq, process, exe, argv, cwd, NULL
    FROM births
    WHERE exe IS NOT NULL
),
last_programs AS (
    SELECT session, process, max(seq) AS program FROM programs GROUP BY ALL
),
-- What the parent had itself started by the time of each fork, if anything.
forks AS (
    SELECT births.session, births.process, births.parent, programs.seq AS program
    FROM births
    ASOF LEFT JOIN programs
        ON programs.session = births.session
        AND programs.process = births.parent
        AND programs.seq < births.seq
    WHERE NOT adopted
),
-- A parent that had started nothing passes on what it inherited.
inherited AS (
    SELECT session, process, program FROM forks WHERE program IS NOT NULL
    UNION
    SELECT forks.session, forks.process, inherited.program
    FROM forks
    JOIN inherited ON inherited.session = forks.session AND inherited.process = forks.parent
    WHERE forks.program IS NULL
)
SELECT
    session,
    process,
    births.parent,
    births.pid,
    programs.exe,
    programs.argv,
    births.time AS started,
    exits.ended,
    exits.exit_code,
    exits.signal,
    births.seq,
    programs.cwd,
    programs.script,
    programs.seq AS exec_seq,
    last_programs.program IS NULL AS inherited,
    births.adopted IS TRUE AS adopted,
    births.inner_pid,
    coalesce(births.namespaces, []) AS namespaces
FROM births
-- A process whose fork was lost still has a row.
FULL JOIN last_programs USING (session, process)
FULL JOIN exits USING (session, process)
LEFT JOIN inherited USING (session, process)
LEFT JOIN (SELECT session AS owner, * EXCLUDE (session, process) FROM programs) AS programs
    ON owner = session AND programs.seq = coalesce(last_programs.program, inherited.program)
ORDER BY session, process;
