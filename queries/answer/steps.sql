-- For each of $effects, every program that its process and that one's ancestors had run by then.
WITH RECURSIVE
ancestors AS (
    SELECT effect, process, seq AS before, 0 AS depth
    FROM (SELECT unnest(from_json($effects, '[{"effect": "BIGINT", "seq": "BIGINT", "process": "BIGINT"}]'), recursive := true))
    UNION ALL
    SELECT effect, parent, seq, depth + 1
    FROM ancestors
    JOIN process_tree USING (process)
    WHERE parent < process
),
programs AS (
    SELECT process, seq, time, argv FROM execs WHERE error IS NULL
    UNION ALL
    SELECT process, seq, time, data ->> '$.argv[*]' FROM lines WHERE kind = 'adopt' AND (data ->> 'exe') IS NOT NULL
)
SELECT
    effect,
    programs.seq,
    time,
    process,
    pid,
    list_transform(programs.argv, lambda word: if(length(word) > 4000, left(word, 4000) || '…', word)) AS argv,
    role,
    install_script
FROM ancestors
JOIN programs USING (process)
JOIN actors USING (process)
WHERE programs.seq <= before
ORDER BY effect, depth, programs.seq DESC;
