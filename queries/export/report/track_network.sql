-- The timeline's connections, the first to each destination before any repeat.
SELECT seq, time, count(*) OVER () AS total, time AS ended, 'network' AS tag, destination AS text,
    concat_ws(', ', program, outcome, bytes_sent || ' bytes sent') AS note
FROM outbound
ORDER BY row_number() OVER (PARTITION BY destination ORDER BY seq), seq
LIMIT 5000;
