-- A host was contacted that the policy's egress list does not allow.
-- severity: high
-- needs: server_name dns_question dns_answer
-- technique: T1041
-- only if: FROM lines WHERE kind = 'policy'
SELECT
    session,
    seq,
    time,
    process,
    if(succeeded, 'high', 'medium') AS severity,
    act || ', which is not on the egress list' AS summary,
    shown AS subject,
    [rule_seq] AS evidence
FROM violation_groups
WHERE reason = 'outside_policy' AND kind = 'host';
