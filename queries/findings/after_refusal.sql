-- A tool call was refused, and the same thing was then done without a new approval.
-- severity: high
-- needs: tool_call tool_decision
-- only if: FROM lines WHERE kind = 'tool_decision' AND contains(data, '"refused"')
SELECT
    session,
    seq,
    time,
    process,
    if(succeeded, 'high', 'medium') AS severity,
    act || ' after that was refused' || coalesce(' (#' || rule_seq || ')', '') AS summary,
    shown AS subject,
    [rule_seq] AS evidence
FROM violation_groups
WHERE reason = 'after_refusal';
