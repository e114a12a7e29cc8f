-- Every attempt to get at a credential file, and whether that program has business with it.
CREATE TABLE credential_uses AS
WITH
attempts AS (
    -- A hard link or a move gives a file a name under which it can be read unnoticed.
    SELECT session, seq, time, process, op, if(op = 'link', target, path) AS path, alias, error
    FROM file_effects
    WHERE (reads AND NOT created) OR op IN ('link', 'rename')
),
candidates AS (
    SELECT *, credential_class(name, coalesce(home, '/')) AS class
    FROM (SELECT attempts.*, home, cwd, unnest([path, alias]) AS name FROM attempts JOIN sessions USING (session))
    -- Packages ship such names as test data.
    WHERE NOT regexp_matches(path, '/(node_modules|site-packages|\.cargo/registry)/')
),
matched AS (
    SELECT DISTINCT ON (session, seq) candidates.*, label, owners
    FROM candidates
    JOIN sensitive_paths USING (class)
        WHERE kind = 'credential'
    ORDER BY session, seq, name <> path
),
made AS (
    SELECT session, path, min(seq) AS made_seq FROM path_writes WHERE step = 'created' GROUP BY ALL
),
-- A program that the session itself put in place can have any name.
impostors AS (
    SELECT session, process FROM written_programs WHERE NOT by_installer
)
SELECT
    session,
    seq,
    time,
    process,
    op,
    path,
    with_tilde(if(name ^@ '/', name, path), home) AS shown,
    label,
    error,
    lies_in(path, cwd) AND NOT lies_in(home, cwd) AS in_workspace,
    program_at(earlier, actors.program, seq) AS opener,
    task,
    install_script,
    -- git reads whatever it is asked to track.
    (list_contains(owners, opener) OR (opener = 'git' AND in_workspace))
        AND first_exec < seq
        AND impostors.process IS NULL
        AND own_calls.seq IS NULL AS is_owner,
    is_owner AND install_script IS NULL AS expected
FROM matched
JOIN actors USING (session, process)
LEFT JOIN made USING (session, path)
LEFT JOIN (SELECT DISTINCT session, process FROM impostors) AS impostors USING (session, process)
-- An agent's own Read tool acts for the model, not for the agent.
LEFT JOIN (SELECT DISTINCT session, seq FROM tool_effects) AS own_calls USING (session, seq)
WHERE made_seq IS NULL OR made_seq > seq;
