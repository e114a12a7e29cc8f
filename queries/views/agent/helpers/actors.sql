-- Who each process is: its last program, and on whose behalf it ran.
CREATE TABLE actors AS
WITH RECURSIVE
named AS (
    SELECT session, process, parent, pid, seq, exec_seq, inherited, argv, exe, program, agent
    FROM process_tree
    LEFT JOIN (SELECT session, seq AS exec_seq, program, agent FROM runs) USING (session, exec_seq)
),
hooks AS (
    SELECT session, process, arg_min({'name': install_script, 'cwd': execs.cwd}, seq) AS script
    FROM commands
    JOIN execs USING (session, seq, process)
    WHERE install_script IS NOT NULL
    GROUP BY ALL
),
-- Descent decides, so a script cannot shed its package by clearing the environment.
descent AS (
    SELECT session, process, process AS root, script FROM hooks
    UNION
    SELECT named.session, named.process, root, script
    FROM named
    JOIN descent ON descent.session = named.session AND descent.process = named.parent
),
installs AS (
    SELECT session, process, min(root) AS script_root, arg_min(script.name, root) AS install_script,
        -- The project's own script runs in the workspace itself, and a package's somewhere else.
        bool_or(file_area(script.cwd || '/.', cwd, home) <> 'workspace') AS untrusted
    FROM descent
    JOIN sessions USING (session)
    GROUP BY session, process
),
started AS (
    SELECT session, any_value(agent) AS started_agent
    FROM lines
    JOIN known_agents ON agent = (data ->> 'agent')
    WHERE kind = 'intake' AND approvals <> 'stated'
    GROUP BY ALL
),
with_agent AS (
    SELECT session FROM started UNION SELECT session FROM reported_calls
),
-- What starts an agent, such as make or a shell, has its role too, and is no agent.
proper AS (
    SELECT session, reporter AS process FROM claims WHERE flag IS NULL AND reporter IS NOT NULL
    UNION
    SELECT session, process FROM named JOIN attributions USING (session, process) WHERE role = 'agent' AND agent IS NOT NULL
),
agents AS (
    SELECT session, process, true AS is_agent
    FROM attributions
    SEMI JOIN with_agent USING (session)
    WHERE role = 'agent' AND ((session, process) IN (FROM proper) OR session NOT IN (SELECT session FROM proper))
)
SELECT
    session,
    process,
    named.parent,
    named.pid,
    named.exec_seq,
    named.inherited,
    named.argv,
    named.exe,
    coalesce(if(is_agent, coalesce(named.agent, started_agent), NULL), named.program, '?') AS program,
    coalesce(role, 'other') AS role,
    agents.is_agent IS TRUE AS is_agent,
    tool_call,
    install_script,
    untrusted IS TRUE AS untrusted,
    script_root,
    -- Processes with the same `task` acted together, from the line `task_seq` on.
    coalesce('script ' || script_root, 'call ' || tool_call, role, 'other') AS task,
    min(named.seq) OVER (PARTITION BY session, coalesce(root, process)) AS task_seq
FROM named
LEFT JOIN attributions USING (session, process)
LEFT JOIN agents USING (session, process)
LEFT JOIN installs USING (session, process)
LEFT JOIN started USING (session);
