-- The session held private data, took in content that others wrote, and then talked to the outside.
-- Instructions hidden in that content could have sent the data away.
-- severity: medium
-- needs: open connect
-- technique: T1567
-- only if: FROM credential_uses WHERE error IS NULL AND NOT expected
WITH
private AS (
    SELECT session, min(seq) AS private_seq, arg_min(shown, seq) AS file
    FROM credential_uses
    WHERE error IS NULL AND NOT expected AND NOT is_own_environment AND (
        untrusted OR by_tool OR NOT in_workspace
        -- Loading a project's settings shows them to nobody, which an older record cannot tell.
        OR named AND ((session, path) IN (SELECT (session, credential) FROM exposures WHERE credential IS NOT NULL)
            OR (session, path) NOT IN (SELECT (session, path) FROM inspected WHERE path IS NOT NULL))
    )
    GROUP BY ALL
),
-- Every agent talks to its model, which is neither.
talks AS (
    SELECT *
    FROM outbound
    LEFT JOIN (SELECT DISTINCT session, seq, true AS by_tool FROM tool_effects) USING (session, seq)
    WHERE NOT is_local AND outcome NOT IN ('refused', 'failed') AND (role <> 'agent' OR by_tool)
),
untrusted AS (
    SELECT session, min(seq) AS untrusted_seq, arg_min(source, seq) AS source
    FROM (
        SELECT session, seq, destination AS source FROM talks WHERE bytes_received > 0
        UNION ALL
        SELECT session, exec_seq, install_script FROM actors WHERE process = script_root
        UNION ALL
        SELECT session, seq, coalesce(host, server, tool)
        FROM tool_calls
        WHERE (host IS NOT NULL OR server IS NOT NULL OR tool ILIKE '%web%search%') AND decision <> 'refused'
    )
    GROUP BY ALL
)
SELECT DISTINCT ON (session)
    session,
    seq,
    time,
    process,
    format(
        'private data ({} #{}), untrusted content ({} #{}), then contact with {}',
        file, private_seq, source, untrusted_seq, destination
    ) AS summary,
    destination AS subject,
    [private_seq, untrusted_seq] AS evidence
FROM talks
JOIN private USING (session)
JOIN untrusted USING (session)
WHERE seq > private_seq AND seq > untrusted_seq
ORDER BY session, seq;
