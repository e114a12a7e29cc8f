-- Each time that a process got root's rights or a capability on the host, and what came of it.
-- sudo is root before it has asked anything, so its `outcome` may be `refused`. It is `routine` for a
-- helper that does one harmless job for any user.
CREATE TABLE privilege_gains AS
WITH RECURSIVE
gains AS (
    SELECT session, seq, time, process, euid, capabilities, program, run,
        genuine AND (session, run) IN (SELECT (session, seq) FROM execs WHERE file_area(real_path, '', '') = 'system')
            AS is_systems
    FROM privileges
    ASOF JOIN (SELECT * EXCLUDE (time) FROM programs SEMI JOIN privileges USING (session, process)) USING (session, process, seq)
    -- Root in a container is the container's.
    WHERE gained AND error IS NULL AND container IS NULL
),
gates AS (
    SELECT DISTINCT session, run, process FROM gains WHERE is_systems AND program IN ('doas', 'pkexec', 'su', 'sudo')
),
below AS (
    SELECT session, run, process FROM gates
    UNION
    SELECT below.session, run, tree.process
    FROM below
    JOIN process_tree AS tree ON tree.session = below.session AND tree.parent = below.process AND tree.seq > run
),
passed AS (
    SELECT session, run
    FROM below
    JOIN execs USING (session, process)
    -- With these it checks a password, and reports a refusal.
    WHERE seq > run AND NOT regexp_matches(coalesce(name, path), '^/(usr/)?(sbin|lib)/(unix_chkpwd|sendmail)$')
    UNION
    -- As when it only edits a file, or caches the password.
    SELECT session, run FROM gates JOIN process_tree USING (session, process) WHERE exit_code = 0 AND seq < run
)
SELECT
    gains.* EXCLUDE (run, is_systems),
    CASE
        WHEN is_systems AND program IN ('fusermount', 'fusermount3', 'newgidmap', 'newuidmap') THEN 'routine'
        WHEN (session, run) IN (SELECT (session, run) FROM gates) AND (session, run) NOT IN (SELECT (session, run) FROM passed)
            -- The program that it went on to run may be among what is missing.
            AND session IN (SELECT session FROM sessions WHERE lost = 0 AND verdict IN ('complete', 'live'))
            AND session NOT IN (SELECT session FROM missing_lines) THEN 'refused'
        ELSE 'gained'
    END AS outcome
FROM gains;
