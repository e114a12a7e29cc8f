-- What the session did that a rule can speak of: each read, write, host and command.
-- `aliases` are other spellings of `subject`. Looking for a file that is not there is no effect.
CREATE VIEW effects AS
WITH
opened AS NOT MATERIALIZED (
    SELECT *
    FROM file_acts
    LEFT JOIN runtimes USING (session, process)
    WHERE starts_with(real_path, '/')
        -- A rule is about the agent's own machine.
        AND if(container IS NULL, is_runtime IS NULL, container = 'agent' OR NOT real_path ^@ '/container:')
        AND coalesce(error, '') NOT IN ('ENOENT', 'ENOTDIR', 'EEXIST', 'ENXIO')
        AND NOT (list_has_any(flags, ['directory', 'path']) AND access = 'read')
        -- A file with no name yet counts when it is linked.
        AND NOT list_contains(flags, 'tmpfile')
        AND NOT is_sandbox_setup(real_path, mount_ns)
),
endpoints AS (
    SELECT *, if(contains(address, ':'), '[' || address || ']', address) || coalesce(':' || nullif(port, 0), '') AS endpoint
    FROM contacts
)
SELECT session, seq, time, process,
    if(writes, 'write', 'read') AS kind,
    real_path AS subject, []::VARCHAR[] AS aliases, error
FROM opened
UNION ALL
-- A file that is moved or linked can then be read under its new name.
SELECT session, seq, time, process, 'read', if(op = 'link', real_target, real_path), [], error
FROM opened
WHERE access = 'read_write' OR op IN ('rename', 'link')
UNION ALL
SELECT session, seq, time, process, 'write', real_target, [], error FROM opened WHERE op = 'rename'
UNION ALL
SELECT session, seq, time, process, 'host', coalesce(host || ':' || port, endpoint), [endpoint], NULL
FROM endpoints
UNION ALL
SELECT session, seq, time, process, 'host', lower(name), [], NULL FROM lookups
UNION ALL
SELECT session, seq, time, process, 'command', spellings[1], spellings[2:], NULL
FROM commands
ANTI JOIN (SELECT session, seq FROM execs JOIN runtimes USING (session, process) WHERE container IS NULL) USING (session, seq);

-- What every program needs, and so no allow-list has to name.
CREATE MACRO is_ambient(kind, subject) AS kind IN ('read', 'write') AND (
    regexp_matches(subject, '^/dev/(null|zero|full|u?random|tty|ptmx|pts/\w+|fd/\d+|std(in|out|err))$')
    OR regexp_matches(subject, '^/proc/\d+/(task/\d+/)?(comm|oom_score_adj|[ug]id_map|setgroups)$')
    OR (
        kind = 'read'
        AND regexp_matches(subject, '^/(usr|s?bin|lib\w*|etc|proc|sys|run/systemd/resolve)(/|$)')
        AND NOT regexp_matches(
            subject, '^/etc/(g?shadow|sudoers|ssh/.*_key$|ssl/private)|^/proc/.*/(environ|mem)$|/\.\./'
        )
    )
);
