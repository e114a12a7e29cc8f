-- What the lines of $session show of its gaps.
SELECT
    count(*) FILTER (
        kind = 'exec' AND (data ->> 'error') IS NULL OR kind = 'adopt' AND (data ->> 'exe') IS NOT NULL
    ) > 0 AS ran,
    count(*) FILTER (kind = 'tool_call' AND (data ->> 'flag') IS NULL) > 0 AS has_calls,
    (SELECT coalesce(list(DISTINCT service), []).list_sort() FROM hand_offs WHERE session = $session) AS services,
    (SELECT coalesce(list(DISTINCT engine_work(work)), []).list_sort() FROM hand_offs
        WHERE session = $session AND work IS NOT NULL) AS engine_work,
    EXISTS (FROM hand_offs WHERE session = $session AND service = 'docker' AND address ^@ '/') AS is_engine_unfollowed
FROM lines
WHERE session = $session AND kind IN ('exec', 'adopt', 'tool_call');
