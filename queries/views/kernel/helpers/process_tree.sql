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
own_execs AS (
    SELECT session, seq, process, exe, argv, cwd, if(interpreter IS NOT NULL, path, NULL) AS script
    FROM execs
    WHERE error IS NULL
    UNION ALL
    SELECT session, seq, process, exe, argv, cwd, NULL
    FROM births
    WHERE exe IS NOT NULL
),
last_programs AS (
    SELECT session, process, max(seq) AS program FROM own_execs GROUP BY ALL
),
-- What the parent had itself started by the time of each fork, if anything.
forks AS (
    SELECT births.session, births.process, births.parent, own_execs.seq AS program
    FROM births
    ASOF LEFT JOIN own_execs
        ON own_execs.session = births.session
        AND own_execs.process = births.parent
        AND own_execs.seq < births.seq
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
    own_execs.exe,
    own_execs.argv,
    births.time AS started,
    exits.ended,
    exits.exit_code,
    exits.signal,
    births.seq,
    own_execs.cwd,
    own_execs.script,
    own_execs.seq AS exec_seq,
    last_programs.program IS NULL AS inherited,
    births.adopted IS TRUE AS adopted,
    births.inner_pid,
    coalesce(births.namespaces, []) AS namespaces
FROM births
-- A process whose fork was lost still has a row.
FULL JOIN last_programs USING (session, process)
FULL JOIN exits USING (session, process)
LEFT JOIN inherited USING (session, process)
LEFT JOIN (SELECT session AS owner, * EXCLUDE (session, process) FROM own_execs) AS own_execs
    ON owner = session AND own_execs.seq = coalesce(last_programs.program, inherited.program)
ORDER BY session, process;
