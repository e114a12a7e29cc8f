-- Every attempt to get at a credential file, and whether that program has business with it.
CREATE MACRO names_file(text, path) AS
    -- The expression is compiled anew for each row that gets to it.
    CASE
        WHEN NOT contains(text, last_part(path)) THEN false
        ELSE regexp_matches(text, '(^|[^\w.-])' || regexp_escape(last_part(path)) || '($|[^\w.-])')
    END;

CREATE TABLE credential_uses AS
WITH
attempts AS (
    -- A hard link or a move gives a file a name under which it can be read unnoticed.
    SELECT session, seq, time, process, op, if(op = 'link', target, path) AS path, alias, error
    FROM file_effects
    WHERE (reads AND NOT created) OR op IN ('link', 'rename')
),
contents AS (
    SELECT session, path, bool_or(held IS NOT NULL AND held <> []) AS holds, bool_or(missed IS NOT NULL) AS unread,
        list_distinct(flatten(flatten(list([it.hosts FOR it IN held])))) AS held_hosts,
        min(list_min([it.size FOR it IN held])) AS size, any_value(held[1].type) AS type
    FROM inspected
    GROUP BY ALL
),
matched AS (
    SELECT DISTINCT ON (session, seq) spelt.*, owners, filed_by_host IS TRUE AS filed_by_host, size,
        if(kind = 'credential', label, type) AS label,
        list_concat(hosts, held_hosts) AS hosts
    FROM (SELECT attempts.*, home, cwd, unnest([path, alias]) AS name FROM attempts JOIN sessions USING (session)) AS spelt
    LEFT JOIN sensitive_paths ON class = credential_class(name, coalesce(home, '/'))
    LEFT JOIN contents USING (session, path)
    -- What a file held counts for more than its name.
    WHERE name IS NOT NULL AND (holds OR kind = 'credential' AND (holds IS NULL OR unread OR error IS NOT NULL OR path ^@ '/proc/'))
        -- Packages and images ship such files as test data.
        AND file_area(path, cwd, home) NOT IN ('node_modules', 'Python packages', 'caches', 'containers')
    ORDER BY session, seq, kind IS DISTINCT FROM 'credential', name <> path
),
made AS (
    SELECT session, path, min(seq) AS made_seq FROM path_writes WHERE step = 'created' GROUP BY ALL
),
libraries AS (
    SELECT session, run, label, min(file_effects.seq) AS library_seq
    FROM file_effects
    ASOF JOIN programs USING (session, process, seq)
    JOIN sensitive_paths ON class = library_class(path)
    WHERE error IS NULL
    GROUP BY ALL
),
own_pids AS (
    SELECT DISTINCT session, '/proc/' || unnest([pid, inner_pid]) AS folder FROM process_tree
),
judged AS (
    SELECT
        matched.*,
        programs.* EXCLUDE (session, process, seq, time),
        lies_in(path, cwd) AND NOT lies_in(home, cwd) AS in_workspace,
        (session, regexp_extract(path, '^/proc/\d+')) IN (FROM own_pids) IS TRUE AS is_own_environment,
        -- An agent's own Read tool acts for the model, not for the agent.
        (session, seq) IN (SELECT (session, seq) FROM tool_effects) AS by_tool
    FROM matched
    ASOF JOIN programs USING (session, process, seq)
    LEFT JOIN made USING (session, path)
    WHERE made_seq IS NULL OR made_seq > seq
)
SELECT
    judged.session,
    judged.seq,
    judged.time,
    judged.process,
    op,
    path,
    shown_path(if(name ^@ '/', name, path), home) AS shown,
    label,
    error,
    size,
    judged.hosts,
    filed_by_host,
    in_workspace,
    is_own_environment,
    by_tool,
    run,
    judged.program AS opener,
    judged.purpose,
    task,
    judged.install_script,
    untrusted,
    -- It was told to take this very file as data, as opposed to coming across it or logging in with it.
    coalesce(names_file(runs.data, path) OR names_file(runs.data, name), false) AS named,
    (list_contains(owners, opener) OR opener = 'git' AND in_workspace) IS TRUE AND genuine AS by_name,
    (by_name OR library_seq < judged.seq AND NOT named) IS TRUE AND NOT by_tool AS is_owner,
    is_owner AND NOT untrusted AS expected
FROM judged
LEFT JOIN libraries USING (session, run, label)
LEFT JOIN runs ON runs.session = judged.session AND runs.seq = run;
