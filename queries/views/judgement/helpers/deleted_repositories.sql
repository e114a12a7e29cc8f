-- The repositories whose history was deleted from the disk.
CREATE TABLE deleted_repositories AS
WITH parts AS (
    SELECT blows.*, regexp_extract(path, '^(.*?)/\.git/', 1) AS top
    FROM blows
    LEFT JOIN git_runs USING (session, run)
    WHERE area = 'git' AND deletes AND CASE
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
