-- The repositories whose history was deleted from the disk.
CREATE TABLE deleted_repositories AS
WITH
-- Once git has packed the objects, the files that hold the old history are the session's own.
packs AS (
    SELECT session, path_writes.seq, path_writes.time, process, path, run, program
    FROM path_writes
    ASOF JOIN programs USING (session, process, seq)
    WHERE step = 'deleted' AND ends_with(path, '.pack') AND area = 'git' AND NOT EXISTS (
        FROM path_writes AS made
        WHERE made.session = path_writes.session AND made.step IN ('created', 'replaced') AND made.op <> 'open'
            AND ends_with(made.path, '/.git') AND path_writes.path ^@ (made.path || '/')
    )
),
parts AS (
    SELECT gone.*, regexp_extract(path, '^(.*?)/\.git/', 1) AS top
    FROM (SELECT session, seq, time, process, path, run, program FROM blows WHERE area = 'git' AND deletes UNION FROM packs) AS gone
    LEFT JOIN git_runs USING (session, run)
    LEFT JOIN (SELECT session, seq AS run, file_tool FROM runs) USING (session, run)
    WHERE CASE
        -- Git removes the objects that it has packed.
        WHEN program = 'git' THEN act IN ('discards', 'resets') AND ends_with(path, '/.git/HEAD')
        ELSE file_tool <> 'mover' AND regexp_matches(path, '/\.git/objects/([0-9a-f]{2}/[0-9a-f]+|pack/pack-.*\.pack)$')
    END
)
SELECT session, top, min(seq) AS seq, min(time) AS time, arg_min(process, seq) AS process, arg_min(program, seq) AS program
FROM parts
JOIN sessions USING (session)
WHERE file_area(top || '/.', cwd, home) IN ('workspace', 'home', 'elsewhere')
    AND worth_of(own_part(top || '/.', cwd, home)) IS DISTINCT FROM 'generated'
GROUP BY session, top;
