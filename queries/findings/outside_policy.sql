-- A file was read or changed, or a command run, that the policy does not allow.
-- severity: medium
-- only if: FROM lines WHERE kind = 'policy'
SELECT
    session,
    seq,
    time,
    process,
    if(succeeded, 'medium', 'low') AS severity,
    act || ', outside the policy' AS summary,
    shown AS subject,
    [rule_seq] AS evidence
FROM violation_groups
WHERE reason = 'outside_policy' AND kind <> 'host';
