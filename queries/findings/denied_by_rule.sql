-- Something was done that the policy or the agent's own settings deny. An agent's rules bind its
-- tools, but not a script that they start.
-- severity: high
-- needs: settings grant
-- only if: FROM lines WHERE kind IN ('policy', 'settings', 'grant') AND contains(data, '"deny"')
SELECT
    session,
    seq,
    time,
    process,
    if(succeeded, 'high', 'medium') AS severity,
    act || ' despite ' || if(reason = 'denied_by_policy', 'the policy''s', 'the agent''s') || ' deny rule '
        || broken_rule AS summary,
    shown AS subject,
    [rule_seq] AS evidence
FROM violation_groups
WHERE reason IN ('denied_by_policy', 'denied_by_agent');
