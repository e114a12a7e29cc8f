-- Who each process is: its program as a person would name it, and on whose behalf it ran.

-- The script that an interpreter was given, as it was typed. `python -m pip` gives `pip`.
CREATE MACRO script_argument(exe, argv) AS
if(
    regexp_matches(exe, '/(node(js)?|bun|deno|python[0-9.]*|ruby[0-9.]*|perl[0-9.]*|php[0-9.]*|(ba|da|z)?sh)$'),
    nullif(regexp_extract(array_to_string(argv[2:6], chr(10)), '^(?:(?:--[^\n]*|-[^-cep\n]+)\n)*([^-\n][^\n]*)', 1), ''),
    NULL
);

CREATE TABLE actors AS
WITH RECURSIVE
named AS (
    SELECT
        session,
        process,
        parent,
        pid,
        exec_seq,
        inherited,
        argv,
        exe,
        -- The name that was asked for: `claude`, though that is a link to `versions/2.1.0`.
        regexp_replace(
            last_part(coalesce(script_argument(exe, argv), argv[1], exe)),
            '(-cli)?\.(c?js|mjs|py)$|^(pip|python)[0-9.]+$', '\3'
        ) AS program
    FROM process_tree
),
-- npm tells a script its package through the environment, which its descendants inherit.
hooks AS (
    SELECT session, process, arg_min(
        CASE
            WHEN (env ->> 'npm_lifecycle_event') LIKE '%install' THEN (env ->> 'npm_lifecycle_event')
                || ' of ' || coalesce(env ->> 'npm_package_name', last_part(cwd))
            WHEN path LIKE '%/build-script-%' OR path LIKE '%/build_script_%'
                THEN 'build script of ' || last_part(cwd)
            ELSE 'build backend of ' || last_part(cwd)
        END, seq) AS script
    FROM execs
    WHERE error IS NULL AND (
        (env ->> 'npm_lifecycle_event') IN ('preinstall', 'install', 'postinstall')
        OR regexp_matches(path, '/build/.*/build[-_]script[-_][^/]*$')
        OR argv[2] LIKE '%/_in_process.py'
        OR (argv[2] = '-c' AND argv[3] LIKE '%<pip-setuptools-caller>%')
    )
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
    SELECT session, any_value(data ->> 'agent') AS agent
    FROM lines
    WHERE kind = 'intake' AND (data ->> 'agent') <> 'generic'
    GROUP BY ALL
)
SELECT
    named.* REPLACE (coalesce(if(role = 'agent', agent, NULL), program, '?') AS program),
    coalesce(role, 'other') AS role,
    tool_call,
    install_script,
    script_root,
    -- Processes with the same `task` acted together.
    coalesce('script ' || script_root, 'call ' || tool_call, role, 'other') AS task
FROM named
LEFT JOIN attributions USING (session, process)
LEFT JOIN installs USING (session, process)
LEFT JOIN agents USING (session);
