-- The programs through which data can pass. The copies that one forks are part of it.
-- An agent is left out: it touches everything, and would join every source to every sink.
CREATE MACRO node_of(name, seq) AS name || ' #' || seq;

CREATE TABLE flow_programs AS
WITH lives AS (
    SELECT session, run, max(until) AS until, max(started_by) AS started_by,
        arg_min(program, seq) AS program, bool_or(is_agent AND seq = run) AS is_agent,
        arg_min({'genuine': genuine, 'purpose': purpose, 'untrusted': untrusted, 'task': task, 'script': install_script}, seq) AS own
    FROM programs
    WHERE role <> 'hook'
    GROUP BY session, run
)
SELECT
    runs.session, runs.time, runs.process, adopted, command, shell, script, reads_code, is_shell, code, arguments,
    literals, sourced, runs.data, hosts, remote_change, asks_for_credential, dumps_environment, evaluates,
    run,
    until,
    started_by,
    lives.program,
    node_of(lives.program, run) AS node,
    own.purpose,
    own.purpose IS NOT DISTINCT FROM 'installer' AND remote_change IS NOT NULL AS publishes,
    own.genuine,
    own.untrusted,
    own.task,
    own.script AS install_script,
    from_json(lines.data, '{
        "cwd": "VARCHAR", "pipes": [{"id": "BIGINT", "access": "VARCHAR"}],
        "stdio": [{"type": "VARCHAR", "id": "BIGINT", "peer": "BIGINT", "path": "VARCHAR", "socket": "BIGINT"}]
    }') AS started
FROM lives
JOIN runs ON runs.session = lives.session AND runs.seq = run
JOIN lines ON lines.session = lives.session AND lines.seq = run
WHERE NOT is_agent;
