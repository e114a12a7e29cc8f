-- What the session began with, and each time that it was given more.
SELECT
    coalesce(list(kind || ' ' || scope) FILTER (kind IN ('mode', 'sandbox') AND NOT widened AND source <> 'inherited'), [])
        .list_distinct().list_sort() AS modes,
    count(*) FILTER (source = 'policy') AS policy_rules,
    count(*) FILTER (is_rule AND effect = 'allow') AS allow_rules,
    count(*) FILTER (is_rule AND effect = 'deny') AS deny_rules,
    coalesce(list({'seq': seq, 'time': time, 'kind': kind, 'scope': scope, 'previous': previous} ORDER BY time, seq)
        FILTER (widened AND (kind <> 'call' OR until IS NULL)), []) AS widenings
FROM (
    SELECT *, source IN ('settings', 'agent') AND NOT widened AND kind NOT IN ('mode', 'sandbox', 'hook', 'other') AS is_rule
    FROM grants
);
