-- What the model read and wrote, oldest first: instruction files, and tool calls with their texts.
-- Where a text is not stored, as in a ledger of the first release, its excerpt stands in.
WITH stored AS (
    SELECT
        tool_call AS id,
        arg_min(hash, seq) FILTER (role = 'input') AS input_hash,
        arg_min(hash, seq) FILTER (role = 'output') AS output_hash,
        bool_or(missed = 'credential') FILTER (role = 'output') AS is_credential
    FROM texts
    GROUP BY ALL
)
SELECT seq, time, {'id': id, 'number': number, 'tool': tool, 'summary': coalesce(summary, '')} AS "call", command,
    coalesce(paths, []) AS paths, input, input_hash, output, output_hash,
    coalesce(output_size, 0) > 0 AND is_credential IS NOT TRUE AS has_output
FROM tool_calls
LEFT JOIN stored USING (id)
UNION ALL BY NAME
SELECT arg_min(seq, time) AS seq, min(time) AS time, [path] AS paths, hash AS output_hash, true AS has_output
FROM texts
WHERE role = 'instructions' AND missed IS DISTINCT FROM 'credential'
GROUP BY path, hash
ORDER BY time, seq;
