-- The effects that break policies, given as a JSON list of `session`, `rules` and `restricted`.
CREATE MACRO breaches(policies) AS TABLE
WITH
given AS (
    SELECT unnest(from_json(
        policies, '[{"session": "VARCHAR", "rules": "JSON", "restricted": ["VARCHAR"]}]'
    ), max_depth := 2)
),
matchers AS (
    SELECT session, unnest(rule_list(given.rules)) AS matcher FROM given
),
-- Leave to write is leave to read.
covered AS (
    SELECT session, kind, subject, aliases, matcher.effect, min(matcher.scope) AS rule
    FROM subjects
    JOIN matchers USING (session)
    WHERE (matcher.type = kind OR (matcher.type, matcher.effect, kind) = ('write', 'allow', 'read'))
        AND covers(matcher, spelling)
    GROUP BY ALL
),
restrictions AS (
    SELECT session, unnest(restricted) AS kind FROM given
)
SELECT session, seq, time, process, 'denied_by_policy' AS reason, kind, subject, rule, error
FROM effects
JOIN covered USING (session, kind, subject, aliases)
WHERE effect = 'deny'
UNION ALL
-- Renaming a folder takes what is denied below it out from under the rule.
SELECT session, seq, time, process, 'denied_by_policy', matcher.type, real_path, matcher.scope, error
FROM files
JOIN matchers USING (session)
WHERE op = 'rename' AND error IS NULL AND matcher.effect = 'deny' AND matcher.under ^@ (real_path || '/')
UNION ALL
SELECT session, seq, time, process, 'outside_policy', kind, subject, NULL, error
FROM listed_effects
SEMI JOIN restrictions USING (session, kind)
ANTI JOIN covered USING (session, kind, subject, aliases);
