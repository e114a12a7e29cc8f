-- For each of $effects, the tool call behind it, its approval and the prompt before it.
WITH
asked AS (
    SELECT unnest(from_json($effects, '[{"effect": "BIGINT", "seq": "BIGINT", "process": "BIGINT"}]'), recursive := true)
),
links AS (
    SELECT effect, 1 AS rank, tool_calls.id AS tool_call, 'id' AS method, false AS ambiguous
    FROM asked
    JOIN tool_calls ON asked.seq IN (tool_calls.seq, decision_seq)
    UNION ALL
    SELECT effect, 1, tool_call, 'id', false FROM asked JOIN claims USING (seq) WHERE kind = 'tool_result' AND flag IS NULL
    UNION ALL
    SELECT effect, 2, tool_call, method, ambiguous FROM asked JOIN tool_effects USING (seq)
    UNION ALL
    SELECT effect, 3, tool_call, method, ambiguous FROM asked JOIN attributions USING (process)
)
SELECT DISTINCT ON (effect)
    effect,
    tool_calls.seq,
    tool_calls.time,
    id,
    number,
    tool,
    coalesce(summary, '') AS summary,
    decision,
    approver,
    basis,
    decision_seq,
    subagent IS NOT NULL AS by_subagent,
    subagent_type,
    method,
    links.ambiguous IS TRUE AS ambiguous,
    if(prompts.seq IS NULL, NULL, {'seq': prompts.seq, 'time': prompts.time, 'text': text}) AS prompt
FROM links
JOIN tool_calls ON id = tool_call
LEFT JOIN prompts ON prompts.seq = prompt_seq
ORDER BY effect, rank;
