-- The lines that the search reads, other than those about files. Rarer kinds come first.
SELECT seq, time, count(*) OVER () AS total, program AS tag, data
FROM lines
LEFT JOIN actors USING (session, process)
WHERE kind_group(kind) IS DISTINCT FROM 'bookkeeping'
    AND kind NOT IN ('fork', 'exit', 'outcome', 'traffic')
    AND role IS DISTINCT FROM 'hook'
ORDER BY row_number() OVER (PARTITION BY kind ORDER BY seq), seq
LIMIT 20000;
