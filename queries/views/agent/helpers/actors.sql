-- Who each process is: its program as a person would name it, and on whose behalf it ran.

-- What a process was running at `seq`: `cargo run` builds a program and then becomes it.
CREATE MACRO program_at(earlier, program, seq) AS
coalesce(list_filter(earlier, lambda it: seq < it.until)[1].program, program);

CREATE TABLE actors AS
WITH RECURSIVE
named AS (
    SELECT session, process, parent, pid, exec_seq, inherited, argv, exe, program
    FROM process_tree
    LEFT JOIN (SELECT session, seq AS exec_seq, program FROM runs) USING (session, exec_seq)
),
histories AS (
    SELECT session, process, min(seq) AS first_exec, list({'until': until, 'program': program} ORDER BY seq) AS earlier
    FROM (
        SELECT session, process, seq, program,
            lead(seq) OVER (PARTITION BY session, process ORDER BY seq) AS until
        FROM commands
    )
    WHERE until IS NOT NULL
    GROUP BY ALL
),
hooks AS (
    SELECT session, process, arg_min(install_script, seq) AS script
    FROM commands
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
    SELECT session, process, min(root) AS script_root, arg_min(script, root) AS install_script
    FROM descent
    GROUP BY ALL
),
agents AS (
    SELECT session, any_value(agent) AS agent
    FROM lines
    JOIN known_agents ON agent = (data ->> 'agent')
    WHERE kind = 'intake' AND approvals <> 'stated'
    GROUP BY ALL
)
SELECT
    named.* REPLACE (coalesce(if(role = 'agent', agent, NULL), program, '?') AS program),
    if(role = 'agent' AND agent IS NOT NULL, NULL, earlier) AS earlier,
    -- Before this, the process was still the shell that set up its redirections.
    coalesce(first_exec, exec_seq) AS first_exec,
    coalesce(role, 'other') AS role,
    tool_call,
    install_script,
    script_root,
    -- Processes with the same `task` acted together.
    coalesce('script ' || script_root, 'call ' || tool_call, role, 'other') AS task
FROM named
LEFT JOIN attributions USING (session, process)
LEFT JOIN histories USING (session, process)
LEFT JOIN installs USING (session, process)
LEFT JOIN agents USING (session);
