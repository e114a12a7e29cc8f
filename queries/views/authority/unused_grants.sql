-- Permissions that nothing made use of while they were held. Modes and the like are not judged.
CREATE VIEW unused_grants AS
WITH
uses AS (
    SELECT session, kind, spelling AS subject, earliest, latest FROM subjects
    UNION ALL
    SELECT session, kind, subject, time, time FROM call_subjects
),
checkable AS (
    SELECT * FROM rules WHERE effect = 'allow' AND coalesce(matcher.under, matcher.pattern) IS NOT NULL
),
used AS (
    SELECT DISTINCT session, seq, kind, scope
    FROM checkable
    JOIN uses USING (session, kind)
    WHERE latest >= time AND earliest <= coalesce(until, 'infinity') AND covers(matcher, subject)
)
SELECT *
FROM grants
SEMI JOIN checkable USING (session, seq, effect, kind, scope)
ANTI JOIN used USING (session, seq, kind, scope);
