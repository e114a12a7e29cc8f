-- Whether a rule covers a path, host, command line or tool name.
-- A pattern is compiled for each row, so the needle is looked for first.
CREATE MACRO covers(matcher, subject) AS CASE
    WHEN matcher.under IS NOT NULL
        THEN starts_with(subject || '/', rtrim(matcher.under, '/') || '/')
    WHEN matcher.pattern IS NOT NULL AND contains(subject, coalesce(matcher.needle, ''))
        THEN regexp_full_match(subject, matcher.pattern)
    ELSE false
END;

-- The rules in a JSON list.
CREATE MACRO rule_list(rules) AS from_json(rules, '[{
    "effect": "VARCHAR", "type": "VARCHAR", "scope": "VARCHAR",
    "under": "VARCHAR", "pattern": "VARCHAR", "needle": "VARCHAR", "priority": "BIGINT"
}]');
