-- What the lines of $session show of its gaps.
SELECT
    count(*) FILTER (
        kind = 'exec' AND (data ->> 'error') IS NULL OR kind = 'adopt' AND (data ->> 'exe') IS NOT NULL
    ) > 0 AS ran,
    count(*) FILTER (kind = 'tool_call' AND (data ->> 'flag') IS NULL) > 0 AS has_calls,
    coalesce(list(DISTINCT data ->> 'hand_off') FILTER (
        kind = 'connect' AND (data ->> 'hand_off') IS NOT NULL AND (data ->> 'error') IS NULL
    ), []).list_sort() AS services
FROM lines
WHERE session = $session AND kind IN ('exec', 'adopt', 'tool_call', 'connect');
