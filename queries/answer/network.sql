-- Each destination, those that a program other than the agent sent most to first.
SELECT
    min(seq) AS seq,
    destination AS name,
    bool_and(is_local) AS local,
    count(*) AS attempts,
    bool_or(outcome NOT IN ('refused', 'failed')) AS reached,
    sum(bytes_sent) AS bytes_sent,
    sum(bytes_received) AS bytes_received
FROM outbound
GROUP BY destination
ORDER BY local, bool_or(install_script IS NOT NULL) DESC, bool_and(role = 'agent'), sum(bytes_sent) DESC NULLS LAST, 1;
