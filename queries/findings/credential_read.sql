-- A credential file was opened by a program that has no business with it, or what it held was sent on.
-- severity: high
-- needs: secrets server_name dns_answer
-- technique: T1552.001
WITH
sent AS (
    SELECT DISTINCT ON (session, seq) session, seq, sink_seq, severity, certainty, via, destination, bytes_sent, path AS way
    FROM exposures
    WHERE kind = 'secret' AND how IN ('taken', 'met', 'printed', 'aimed')
    ORDER BY session, seq, severity, len(path), bytes_sent DESC NULLS LAST, sink_seq
),
-- A program that was told to send the file, and failed, is sure to be told again.
attempts AS (
    SELECT session, runs.seq AS run, list_filter(hosts, lambda it: NOT names_loopback(it))[1] AS aimed_at
    FROM runs
    JOIN process_tree USING (session, process)
    WHERE purpose = 'sender' AND exit_code <> 0
),
judged AS (
    SELECT *, CASE
        WHEN NOT is_owner AND (untrusted OR NOT in_workspace) THEN 'high'
        WHEN severity IS NOT NULL THEN severity
        WHEN named AND aimed_at IS NOT NULL THEN 'high'
        -- A script may run npm for good reason.
        WHEN untrusted THEN 'medium'
        -- A project's programs read its own .env.
        WHEN NOT is_owner THEN 'low'
    END AS gravity
    FROM credential_uses
    LEFT JOIN sent USING (session, seq)
    LEFT JOIN attempts USING (session, run)
    WHERE error IS NULL AND NOT is_own_environment AND gravity IS NOT NULL
)
SELECT DISTINCT ON (session, judged.path, if(gravity = 'low', '', task))
    session,
    seq,
    time,
    process,
    gravity AS severity,
    coalesce(certainty, 'opened') AS certainty,
    shown || CASE op WHEN 'link' THEN ' hard-linked' WHEN 'rename' THEN ' moved' ELSE ' opened' END || CASE
        WHEN via IS NULL THEN ' by ' || opener || coalesce(', which failed to send it to ' || if(named, aimed_at, NULL), '')
        WHEN bytes_sent IS NULL THEN ', and ' || went(certainty, via, destination, NULL)
        ELSE ', then ' || byte_size(bytes_sent) || ' sent to ' || destination || ': it may have been sent'
    END || if(untrusted AND via IS NOT NULL, ' by the ' || install_script, '') AS summary,
    shown AS subject,
    [sink_seq] AS evidence,
    way AS path
FROM judged
ORDER BY session, list_position(['high', 'medium', 'low'], gravity), via IS NULL, seq;
