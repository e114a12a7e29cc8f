-- The first change by each task to a file that runs later, gives orders, or holds an agent's settings.
CREATE TABLE watched_writes AS
WITH
candidates AS (
    SELECT path_writes.*, home, unnest([path, alias]) AS name
    FROM path_writes
    JOIN sessions USING (session)
    WHERE maybe_watched AND NOT ends_with(path, '.sample') AND NOT ends_with(path, '.lock')
        -- A scratch checkout is gone before anything in it can run.
        AND NOT (area = 'temporary' AND NOT in_workspace AND alias IS NULL)
),
matched AS (
    SELECT spelt.*, kind, label, owners
    FROM (SELECT *, watched_class(name, coalesce(home, '/')) AS class FROM candidates) AS spelt
    JOIN sensitive_paths USING (class)
    WHERE step NOT IN ('deleted', 'moved') OR kind = 'settings'
),
-- Nothing looks into a copy of a project, a clone or a new environment until it is told to.
fresh AS (
    SELECT session, path || '/' AS folder, seq AS made_seq
    FROM path_writes
    JOIN sessions USING (session)
    WHERE op = 'mkdir' AND area NOT IN ('node_modules', 'Python packages', 'caches', 'git', 'system', 'agent state')
        AND NOT with_tilde(path, home) ^@ '~/.' AND with_tilde(path, home) <> '~/bin' AND NOT contains(path[length(cwd):], '/.')
),
-- What was read from the network before may be what asked for this.
read_before AS (
    SELECT session, seq, destination AS source FROM outbound WHERE NOT is_local AND purpose = 'sender'
    UNION ALL
    SELECT session, seq, host FROM reported_calls WHERE host IS NOT NULL AND NOT refused
),
quoted AS (
    SELECT session, data ->> 'path' AS path, arg_min(data ->> '$.lines[*]', seq) AS added,
        list_filter(flatten(list(data ->> '$.lines[*]')), lambda it: is_command_setting(it))[1] AS command_setting,
        -- Only the first lines are quoted, so a longer change is judged by the whole file.
        bool_and(coalesce(NOT regexp_matches(
            if((data ->> 'count')::BIGINT = len(data ->> '$.lines[*]'), array_to_string(data ->> '$.lines[*]', E'\n'),
                stored_text(session, data ->> '$.after.hash')),
            '(?im)://|/dev/tcp|\b(curl|wget|nc|ssh|base64|eval|exec|self-hosted|pull_request_target|folderOpen)\b|\(secrets\)|^import\b'
        ), false)) AS looks_tame
    FROM lines
    WHERE kind = 'added_lines'
    GROUP BY ALL
)
SELECT DISTINCT ON (session, path, task, is_owner)
    session,
    seq,
    matched.time,
    process,
    kind,
    label,
    path,
    shown_path(if(name ^@ '/', name, path), home) AS shown,
    CASE
        WHEN step = 'replaced' THEN 'renamed into place'
        WHEN op IN ('link', 'symlink') THEN 'made a link to ' || with_tilde(matched.source, home)
        WHEN step = 'written' THEN if(len(added) > 0, 'changed', 'opened for writing')
        WHEN step = 'moved' THEN 'moved away'
        ELSE step
    END AS act,
    -- A link from outside makes a file of the workspace one that runs there.
    in_workspace AND name = path AS in_workspace,
    coalesce(if(untrusted, 'the ' || install_script, NULL), program) AS writer,
    task,
    role,
    install_script,
    untrusted,
    read_before.source AS after_reading,
    looks_tame IS TRUE AND area <> 'git' AS looks_tame,
    label = 'git configuration' AND command_setting IS NOT NULL AS plants_command,
    coalesce(', adding `' || left(if(plants_command, trim(command_setting, E' \t'), list_filter(added, lambda it: trim(it) <> '')[1]), 80) || '`'
        || if(len(added) > 1, ' and ' || counted(len(added) - 1, 'more line', 'more lines'), ''), '') AS quotation,
    list_contains(owners, program) AND genuine AND (session, seq) NOT IN (SELECT (session, seq) FROM tool_effects) AS is_owner
FROM matched
ASOF JOIN programs USING (session, process, seq)
ASOF LEFT JOIN read_before USING (session, seq)
LEFT JOIN quoted USING (session, path)
WHERE (untrusted OR NOT EXISTS (FROM fresh WHERE fresh.session = matched.session AND path ^@ folder AND made_seq < matched.seq))
    -- A sandbox bars a name by mounting over it, and makes an empty file for that.
    AND NOT (program = 'bwrap' AND genuine AND step = 'created' AND op = 'open' AND coalesce(len(added), 0) = 0)
ORDER BY session, seq, name <> path;
