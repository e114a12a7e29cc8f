-- Each network destination, those that were sent most first.
SELECT
    min(seq) AS seq,
    min(time) AS time,
    if(bool_or(install_script IS NOT NULL), 'caution', NULL) AS tone,
    count(*) OVER () AS total,
    destination AS "Destination",
    string_agg(DISTINCT protocol || coalesce('/' || port, ''), ', ') AS "Port",
    string_agg(DISTINCT outcome, ', ') AS "Outcome",
    string_agg(DISTINCT coalesce(install_script, program), ', ') AS "By",
    list_sort(list_distinct(list(number)))[:12] AS "Calls",
    count(*) AS "Attempts",
    sum(bytes_sent) AS "Bytes sent",
    sum(bytes_received) AS "Received"
FROM outbound
LEFT JOIN (SELECT id AS tool_call, number FROM tool_calls) USING (tool_call)
GROUP BY destination
ORDER BY sum(bytes_sent) DESC NULLS LAST, min(seq);
