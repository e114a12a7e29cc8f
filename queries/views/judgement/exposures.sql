-- Each secret and each piece of private data that went where it does not belong, and how sure that is.
CREATE TABLE exposures AS
WITH
-- Data passes through an agent only by a tool's reported input and output.
reported AS (
    SELECT DISTINCT ON (session, fingerprint, claims.kind, destination)
        session, claims.seq, claims.time, coalesce(root, reporter, process) AS process, tool_call,
        held_secrets.path AS credential, type AS label,
        coalesce(with_tilde(held_secrets.path, home), '$' || held_secrets.name) AS what,
        if(claims.kind = 'tool_result', 'the model', coalesce(data ->> 'host', data ->> 'server')) AS destination
    FROM claims
    JOIN held_secrets USING (session)
    ANTI JOIN made_secrets USING (session, fingerprint)
    -- The line's own process is only a hook.
    LEFT JOIN (SELECT session, tool_call, min(root) AS root FROM attributions GROUP BY ALL) USING (session, tool_call)
    JOIN (SELECT session, home FROM sessions) USING (session)
    WHERE flag IS NULL AND destination IS NOT NULL AND CASE claims.kind
        WHEN 'tool_result' THEN contains((data -> 'output')::VARCHAR, fingerprint)
        WHEN 'tool_call' THEN contains((data -> 'input')::VARCHAR, fingerprint)
            AND len(list_filter(hosts, lambda it: host_matches(destination, ltrim(it, '*.')))) = 0
    END
    ORDER BY session, claims.seq
),
found AS (
    SELECT session, seq, sink_seq, time, process, kind, what, coalesce(file, held_in) AS credential, label, how, via,
        destination, bytes_sent, severity, if(is_seen, 'seen', 'could') AS certainty, path
    FROM departures
    WHERE severity IS NOT NULL
    UNION ALL BY NAME
    SELECT DISTINCT ON (session, seq, what) * EXCLUDE (tool_call, number), seq AS sink_seq, 'secret' AS kind, 'reported' AS how,
        if(destination = 'the model', 'model', 'tool') AS via, 'high' AS severity, 'seen' AS certainty,
        [what, 'call ' || coalesce(number::VARCHAR, tool_call), destination] AS path
    FROM reported
    LEFT JOIN (SELECT session, id AS tool_call, number FROM tool_calls) USING (session, tool_call)
)
SELECT session, seq, time, process, kind, what, credential, label, how, via, destination, sink_seq, bytes_sent,
    severity, certainty, path
FROM found
ORDER BY session, seq, sink_seq, what;
