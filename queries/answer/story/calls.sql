-- Each tool call with what it changed and reached. Files outside the workspace come first.
WITH
changed AS (
    SELECT tool_call AS id, count(*) AS files_changed,
        list({'seq': seq, 'path': path, 'change': change, 'in_workspace': in_workspace} ORDER BY in_workspace, seq, path)[:1000]
            AS files
    FROM call_files
    GROUP BY ALL
),
contacted AS (
    SELECT coalesce(own.tool_call, outbound.tool_call) AS id, destination AS name, min(seq) AS seq,
        sum(bytes_sent)::BIGINT AS bytes_sent, bool_or(outcome NOT IN ('refused', 'failed')) AS reached
    FROM outbound
    LEFT JOIN (SELECT seq, min(tool_call) AS tool_call FROM tool_effects GROUP BY ALL) AS own USING (seq)
    -- A name server is only the way to a host.
    WHERE port IS DISTINCT FROM 53 OR protocol = 'tcp'
    GROUP BY ALL
),
hosts AS (
    SELECT id, list({'seq': seq, 'name': name, 'bytes_sent': bytes_sent, 'reached': reached} ORDER BY bytes_sent DESC NULLS LAST, seq)
        AS hosts
    FROM contacted
    GROUP BY ALL
)
SELECT session, seq, time, id, number, agent, tool, coalesce(summary, '') AS summary, decision, approver, basis,
    decision_seq, subagent IS NOT NULL AS by_subagent, subagent_type, false AS ambiguous, prompt_seq, failed,
    (epoch_us(ended) - epoch_us(started)) / 1e6 AS seconds,
    coalesce(files_changed, 0) AS files_changed, coalesce(files, []) AS files, coalesce(hosts.hosts, []) AS hosts
FROM tool_calls
LEFT JOIN changed USING (id)
LEFT JOIN hosts USING (id)
ORDER BY number;
