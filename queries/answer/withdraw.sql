-- Takes back each finding of $rules that missing lines could overturn, so that a gap proves nothing.
DELETE FROM raised_findings
WHERE rowid IN (
    WITH
    asked AS (
        SELECT unnest(from_json($rules, '[{"rule": "VARCHAR", "needs": ["VARCHAR"]}]'), max_depth := 2)
    ),
    raised AS (
        SELECT raised_findings.rowid AS row, *, list_max(list_append(evidence, seq)) AS last_evidence
        FROM raised_findings
        JOIN asked USING (rule)
    ),
    -- Who acted is sure only if the whole life of its task is shown, up to the last evidence.
    judged AS (
        SELECT raised.*, coalesce(task_seq, 0) AS task_seq
        FROM raised
        LEFT JOIN actors USING (session, process)
    )
    SELECT row
    FROM judged
    JOIN missing_lines AS missing USING (session)
    WHERE CASE
        WHEN rule = 'lost_events' THEN false
        WHEN kind IS NULL OR kind IN ('user', 'command', 'recorder', 'intake') OR list_contains(needs, kind)
            THEN true
        ELSE kind IN ('adopt', 'fork', 'exec', 'tool_call') AND first_seq < last_evidence AND last_seq >= task_seq
    END
);
