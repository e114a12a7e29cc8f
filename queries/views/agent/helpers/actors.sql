-- Who each process is: its program as a person would name it, and on whose behalf it ran.

-- The script that an interpreter was given, as it was typed. `python -m pip` gives `pip`.
CREATE MACRO script_argument(exe, argv) AS
if(
    regexp_matches(exe, '/(node(js)?|bun|deno|python[0-9.]*|ruby[0-9.]*|perl[0-9.]*|php[0-9.]*|(ba|da|z)?sh)$'),
    nullif(regexp_extract(
        array_to_string(argv[2:8], chr(10)) || chr(10),
        '^(?:(?:-[WXr]\n[^\n]*|--[^\n]*|-[^-cepWXr\n]+)\n)*([^-\n][^\n]*)', 1
    ), ''),
    NULL
);

-- The name that was asked for: `claude`, though that is a link to `versions/2.1.0`.
CREATE MACRO program_name(exe, argv) AS
if(
    -- As `ensurepip` and pip's own subprocesses start it.
    contains(array_to_string(argv[2:5], ' '), 'runpy.run_module("pip"') OR argv[2] LIKE '%/__pip-runner__.py',
    'pip',
    regexp_replace(
        last_part(coalesce(script_argument(exe, argv), argv[1], exe)),
        '^(npm|npx|pnpm|yarn|claude|codex|gemini)(?:-cli)?\.[cm]?js$|^(pip|python)[0-9.]+$', '\1\2'
    )
);

-- What a process was running at `seq`: `cargo run` builds a program and then becomes it.
CREATE MACRO program_at(earlier, program, seq) AS
coalesce(list_filter(earlier, lambda it: seq < it.until)[1].program, program);

CREATE TABLE actors AS
WITH RECURSIVE
named AS (
    SELECT session, process, parent, pid, exec_seq, inherited, argv, exe, program_name(exe, argv) AS program
    FROM process_tree
),
histories AS (
    SELECT session, process, min(seq) AS first_exec, list({'until': until, 'program': program} ORDER BY seq) AS earlier
    FROM (
        SELECT session, process, seq, program_name(exe, argv) AS program,
            lead(seq) OVER (PARTITION BY session, process ORDER BY seq) AS until
        FROM execs
        WHERE error IS NULL
    )
    WHERE until IS NOT NULL
    GROUP BY ALL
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
