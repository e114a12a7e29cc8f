-- What became of each path that the session changed. What it made and then removed is left out, so a
-- temporary file that is renamed into place is one edit.
CREATE TABLE path_outcomes AS
WITH
histories AS (
    SELECT
        session,
        path,
        area,
        in_workspace,
        arg_min(step, seq) AS first_step,
        arg_max(step, last_seq) AS last_step,
        arg_min(source, seq) AS first_source,
        min(seq) AS first_seq,
        arg_max({'seq': seq, 'time': time, 'process': process, 'source': source}, last_seq) AS last,
        bool_or(op IN ('mkdir', 'rmdir')) AS is_folder
    FROM path_writes
    WHERE area <> 'kernel' AND step <> 'mode'
    GROUP BY ALL
),
-- Names given to what the session had made. The files of such a folder were made under other paths.
renamed AS (
    SELECT histories.session, histories.path, made.is_folder
    FROM histories
    JOIN histories AS made ON made.session = histories.session AND made.path = histories.first_source
    WHERE histories.first_step = 'replaced' AND made.first_step IN ('created', 'replaced')
),
judged AS (
    SELECT
        histories.*,
        first_step = 'created' AS was_made,
        last_step IN ('deleted', 'moved') AS is_gone,
        renamed.is_folder IS NOT NULL AS was_renamed,
        renamed.is_folder IS TRUE OR histories.is_folder AS folder
    FROM histories
    LEFT JOIN renamed USING (session, path)
)
SELECT
    session,
    last.seq,
    last.time,
    last.process,
    path,
    CASE WHEN is_gone THEN last_step WHEN was_made THEN 'created' ELSE 'edited' END AS outcome,
    if(last_step = 'moved', last.source, NULL) AS moved_to,
    folder AS is_folder,
    area,
    in_workspace,
    -- Whether a person would miss it: caches, packages and scratch files can be had again.
    area IN ('workspace', 'git', 'home', 'system', 'elsewhere') AS matters
FROM judged
ANTI JOIN (SELECT session AS owner, path || '/' AS prefix FROM renamed WHERE is_folder)
    ON owner = session AND is_gone AND path ^@ prefix
WHERE NOT (is_gone AND (was_made OR was_renamed));
