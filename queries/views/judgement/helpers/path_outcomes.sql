-- What became of each path that the session changed. What it made and then removed is left out, so a
-- temporary file that is renamed into place is one edit.
CREATE TABLE path_outcomes AS
WITH
folders AS (
    SELECT DISTINCT session, path AS source FROM path_writes WHERE op = 'mkdir'
),
-- A folder that the session made and then renamed takes its files along.
moves AS (
    SELECT session, seq AS move_seq, source AS folder, path AS new, area AS new_area, in_workspace AS moved_in
    FROM path_writes
    SEMI JOIN folders USING (session, source)
    WHERE step = 'replaced' AND area NOT IN ('node_modules', 'Python packages', 'caches', 'build output')
),
below AS (
    SELECT session, seq, path, unnest(folders_above(path)[:-2]) AS folder FROM path_writes SEMI JOIN moves USING (session)
),
carried AS (
    SELECT below.session, seq, path, arg_min(
        {'path': new || path[length(below.folder) + 1:], 'area': new_area, 'in_workspace': moved_in}, move_seq
    ) AS moved
    FROM below
    ASOF JOIN moves ON moves.session = below.session AND moves.folder = below.folder AND seq < move_seq
    GROUP BY ALL
),
steps AS (
    SELECT path_writes.* REPLACE (
        coalesce(moved.path, path) AS path,
        coalesce(moved.area, area) AS area,
        coalesce(moved.in_workspace, in_workspace) AS in_workspace
    )
    FROM path_writes
    LEFT JOIN carried USING (session, seq, path)
    WHERE area NOT IN ('kernel', 'containers') AND step <> 'mode'
),
histories AS (
    SELECT
        session,
        path,
        arg_max(area, last_seq) AS area,
        bool_or(in_workspace) AS in_workspace,
        arg_min(step, seq) AS first_step,
        arg_max(step, last_seq) AS last_step,
        arg_min(source, seq) AS first_source,
        min(seq) AS first_seq,
        arg_max({'seq': seq, 'time': time, 'process': process, 'source': source}, last_seq) AS last,
        bool_or(op IN ('mkdir', 'rmdir')) AS is_folder
    FROM steps
    GROUP BY session, path
),
-- Names given to what the session had made.
renamed AS (
    SELECT histories.session, histories.path, made.is_folder
    FROM histories
    JOIN histories AS made ON made.session = histories.session AND made.path = histories.first_source
    WHERE histories.first_step = 'replaced' AND made.first_step IN ('created', 'replaced')
),
judged AS (
    SELECT
        histories.*,
        -- A rename does not tell whether its target was there before. The stored versions do.
        first_step = 'created' OR change IS NOT DISTINCT FROM 'created' AS was_made,
        last_step IN ('deleted', 'moved') AS is_gone,
        renamed.is_folder IS NOT NULL AS was_renamed,
        renamed.is_folder IS TRUE OR histories.is_folder AS folder
    FROM histories
    LEFT JOIN renamed USING (session, path)
    LEFT JOIN (SELECT session, path, change FROM net_changes) USING (session, path)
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
WHERE NOT (is_gone AND (was_made OR was_renamed));
