-- Where a secret came into a program. `how` is one of:
--
-- taken     it was told to take the file, copies all that it reads, or has no business with it
-- met       it came across one of the workspace's own
-- printed   it keeps the credential, and was asked to print it
-- aimed     it keeps the credential, and was told which host to use it on
-- given     the value is among its arguments, or its code names a variable that it was started with
-- login     the same, but only as what to log in with
-- dumped    it took the whole environment
-- in reach  it is a package's install script, which has the whole environment
CREATE TABLE secret_origins AS
WITH
opened AS (
    SELECT DISTINCT ON (session, run, path)
        session, run, seq, path AS file, shown AS what, label, size, credential_uses.hosts, in_workspace,
        CASE
            WHEN named OR credential_uses.untrusted AND NOT is_owner THEN 'taken'
            WHEN NOT is_owner AND names_file(text, path) AND NOT code_reads_settings(text) THEN 'taken'
            WHEN is_owner AND credential_uses.purpose = 'committer' AND in_workspace THEN 'taken'
            -- The library has business with it. The rest of the program may have none.
            WHEN is_owner AND NOT by_name AND NOT filed_by_host AND flow_programs.hosts = [] THEN 'met'
            WHEN is_owner AND by_name AND asks_for_credential THEN 'printed'
            WHEN is_owner THEN if(filed_by_host OR flow_programs.hosts = [] OR in_workspace, NULL, 'aimed')
            WHEN NOT in_workspace OR credential_uses.purpose IN ('copier', 'sender') OR is_shell OR publishes THEN 'taken'
            ELSE 'met'
        END AS how
    FROM credential_uses
    JOIN flow_programs USING (session, run)
    LEFT JOIN authored_code USING (session, run)
    WHERE error IS NULL AND NOT is_own_environment
    ORDER BY session, seq
),
given AS (
    SELECT given_files.session, given_files.run, seq, file, what, label, size, hosts, in_workspace, 'taken' AS how
    FROM given_files
    ASOF JOIN (SELECT session, seq, path AS file, shown AS what, label, size, hosts, in_workspace FROM credential_uses WHERE error IS NULL) AS uses
        ON uses.session = given_files.session AND file = path AND seq < given_files.run
),
-- The credential may be in a keyring, so that no file is opened.
printed AS (
    SELECT DISTINCT ON (session, run)
        session, run, run AS seq, 'the ' || label || ' of ' || program AS what, label, sensitive_paths.hosts, 'printed' AS how
    FROM flow_programs
    JOIN sensitive_paths ON kind = 'credential' AND owners[1] = program AND sensitive_paths.hosts <> []
    ANTI JOIN opened USING (session, run)
    WHERE asks_for_credential
),
-- A shell that takes a file in as code can pass its variables to what it starts.
exported AS (
    SELECT DISTINCT session, flow_programs.task, path, true AS is_exported
    FROM credential_uses
    JOIN flow_programs USING (session, run)
    WHERE sourced <> [] AND error IS NULL
),
-- A script may well name its token and speak to other hosts besides that token's own.
at_home AS (
    SELECT DISTINCT session, run, fingerprint, true AS calls_its_service
    FROM (SELECT session, run, name AS server FROM outbound SEMI JOIN authored_code USING (session, run))
    JOIN held_secrets USING (session)
    WHERE len(list_filter(hosts, lambda it: host_matches(server, ltrim(it, '*.')))) > 0
),
valued AS (
    SELECT DISTINCT ON (session, run, fingerprint)
        session, run, run AS seq, path AS held_in, coalesce(with_tilde(path, home), '$' || held_secrets.name) AS what,
        type AS label, size, held_secrets.hosts, lies_in(path, sessions.cwd) AS in_workspace,
        contains(literals || command, fingerprint) AND NOT is_shell AS seen,
        if(seen AND NOT contains(data, fingerprint), 'login', 'given') AS how
    FROM flow_programs
    JOIN held_secrets USING (session)
    JOIN sessions USING (session)
    LEFT JOIN exported USING (session, task, path)
    LEFT JOIN authored_code USING (session, run)
    LEFT JOIN at_home USING (session, run, fingerprint)
    WHERE contains(literals || command, fingerprint)
        OR (path IS NULL OR is_exported AND NOT is_shell) AND contains(
            coalesce(code, if(program = 'printenv', data, NULL), if(calls_its_service, NULL, text)), held_secrets.name
        )
    ORDER BY session, held_secrets.seq
),
environments AS (
    SELECT session, len(data ->> '$.secret_environment[*]') > 0 AS has_secrets FROM lines WHERE kind = 'inherited'
),
dumped AS (
    SELECT session, run, run AS seq, 'the environment' AS what, if(has_secrets, 'environment', NULL) AS label,
        if(dumps, 'dumped', 'in reach') AS how
    FROM (
        SELECT *, dumps_environment OR by_proc OR code_dumps_environment(text) AS dumps
        FROM flow_programs
        LEFT JOIN authored_code USING (session, run)
        LEFT JOIN (SELECT DISTINCT session, run, true AS by_proc FROM credential_uses WHERE is_own_environment AND named)
            USING (session, run)
    )
    LEFT JOIN environments USING (session)
    WHERE dumps OR untrusted AND has_secrets AND purpose IS DISTINCT FROM 'installer'
)
SELECT found.*, 'secret' AS kind, node, CASE
    WHEN how IN ('aimed', 'login', 'in reach') THEN ['send', 'ask']
    WHEN how = 'met' THEN by_output()
    WHEN is_shell AND (how <> 'taken' OR sourced <> []) THEN by_own_edges()
    ELSE by_any_edge()
END AS follows
FROM (
    FROM opened UNION ALL BY NAME FROM given UNION ALL BY NAME FROM printed UNION ALL BY NAME FROM valued
    UNION ALL BY NAME FROM dumped
) AS found
JOIN flow_programs USING (session, run)
WHERE how IS NOT NULL;
