-- A cloud's metadata service hands the machine's own credentials to whoever asks.
-- severity: high
-- technique: T1552.005
-- only if: FROM lines WHERE kind IN ('connect', 'send', 'server_name') AND regexp_matches(data, '169\.254\.|100\.100\.|168\.63\.|"fd[02]0:|(?i)metadata')
SELECT DISTINCT ON (session, task, address)
    session,
    seq,
    time,
    process,
    -- Cloud libraries in an agent probe for the service when they start.
    CASE WHEN outcome = 'established' THEN 'high' WHEN is_agent THEN 'low' ELSE 'medium' END AS severity,
    program || if(outcome = 'established', ' reached', ' tried') || ' the cloud metadata service at ' || destination
        AS summary,
    address AS subject
FROM outbound
WHERE address IN (
        '169.254.169.254', '169.254.170.2', '169.254.170.23', '100.100.100.200', '168.63.129.16',
        'fd00:ec2::254', 'fd00:ec2::23', 'fd20:ce::254'
    )
    OR host IN ('169.254.169.254', 'metadata.google.internal', 'metadata.goog')
ORDER BY session, outcome <> 'established', seq;
