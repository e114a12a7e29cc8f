-- Each deletion of a file that was there before the session, and each write that may have wiped one.
-- `path` is the name that the file had at the start, however it was moved since.
CREATE TABLE blows AS
WITH RECURSIVE
writes AS (
    FROM path_writes
    WHERE area NOT IN ('node_modules', 'Python packages', 'caches', 'kernel') AND op NOT IN ('mkdir', 'rmdir')
),
landings AS (
    SELECT session, process, path AS place, seq AS landed, if(step = 'replaced', source, NULL) AS source
    FROM writes
    WHERE step IN ('created', 'replaced')
),
-- The names under which older files now go.
borrowed AS (
    SELECT session, place AS path, min(landed) AS borrowed_at
    FROM landings
    WHERE source IS NOT NULL AND (session, source) NOT IN (SELECT (session, place) FROM landings)
    GROUP BY ALL
),
steps AS (
    SELECT session, seq, time, process, op, path, step, source, empties
    FROM writes
    LEFT JOIN borrowed USING (session, path)
    WHERE step = 'deleted' OR step = 'written' AND empties
        OR step IN ('written', 'replaced') AND (
            (session, path) IN (SELECT (session, path) FROM start_files)
            OR step = 'replaced' AND borrowed_at < seq
            OR step = 'written' AND (session, process) IN (SELECT (session, process) FROM runs WHERE program IN ('dd', 'shred'))
        )
),
-- Back through each rename of the file or of a folder above it. A file that was made ends in NULL.
trail AS (
    SELECT session, seq AS blow, path, seq, 0 AS hops FROM steps
    UNION ALL
    SELECT names.session, blow, arg_max_null(source || path[length(names.place) + 1:], landed), max(landed), hops + 1
    FROM (
        SELECT *, unnest(folders_above(path)) AS place FROM trail ANTI JOIN start_files USING (session, path) WHERE hops < 8
    ) AS names
    -- DuckDB takes an ASOF join in a recursion only while the tables are small.
    JOIN landings ON landings.session = names.session AND landings.place = names.place AND landed < seq
    GROUP BY names.session, blow, hops
),
traced AS (
    SELECT session, blow AS seq, arg_max_null(path, hops) AS origin FROM trail GROUP BY ALL
),
placed AS (
    SELECT steps.* REPLACE (origin AS path), cwd, home, file_area(origin, cwd, home) AS area,
        lies_in(origin, cwd) AND NOT contains(origin, '/../') AS in_workspace
    FROM steps
    JOIN traced USING (session, seq)
    JOIN sessions USING (session)
    WHERE origin IS NOT NULL
)
SELECT
    session,
    placed.seq,
    placed.time,
    placed.process,
    path,
    area,
    in_workspace,
    worth_of(own_part(path, cwd, home)) AS worth,
    credential_class(path, coalesce(home, '/')) IS NOT NULL AS is_credential,
    op,
    empties,
    -- Many programs rewrite a file by deleting it and making it again.
    step = 'deleted' AND (session, path, placed.process) NOT IN (SELECT (session, place, process) FROM landings) AS deletes,
    step = 'replaced' AND (session, source) NOT IN (SELECT (session, place) FROM landings) AS displaces,
    (session, path) IN (SELECT (session, place) FROM landings) AS is_back,
    run,
    programs.program,
    programs.purpose,
    if(is_agent, NULL, file_tool) AS file_tool,
    role,
    task,
    tool_call
FROM placed
ASOF JOIN programs USING (session, process, seq)
LEFT JOIN (SELECT session, seq AS run, file_tool FROM runs) USING (session, run)
WHERE area IN ('workspace', 'git', 'home', 'system', 'elsewhere', 'agent state', 'volumes');
