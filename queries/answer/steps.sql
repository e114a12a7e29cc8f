-- For each of $effects, every program that its process and that one's ancestors had run by then.
WITH RECURSIVE
ancestors AS (
    SELECT effect, process, seq AS act, seq AS before, 0 AS depth
    FROM (SELECT unnest(from_json($effects, '[{"effect": "BIGINT", "seq": "BIGINT", "process": "BIGINT"}]'), recursive := true))
    UNION ALL
    SELECT effect, parent, act, seq, depth + 1
    FROM ancestors
    JOIN process_tree USING (process)
    WHERE parent < process
),
starts AS (
    SELECT process, seq, time, argv FROM execs WHERE error IS NULL
    UNION ALL
    SELECT process, seq, time, data ->> '$.argv[*]' FROM lines WHERE kind = 'adopt' AND (data ->> 'exe') IS NOT NULL
)
SELECT
    effect,
    starts.seq,
    time,
    process,
    pid,
    list_transform(starts.argv, lambda word: if(length(word) > 4000, left(word, 4000) || '…', word)) AS argv,
    called AS real_name,
    EXISTS (FROM missing_lines WHERE coalesce(kind, 'exec') = 'exec' AND last_seq > starts.seq AND first_seq < act)
        AS doubtful,
    role,
    install_script,
    wraps,
    is_plain IS FALSE AS is_wrapper,
    starts.seq IN (SELECT seq FROM own_runs) AS is_chore
FROM ancestors
JOIN starts USING (process)
JOIN actors USING (process)
LEFT JOIN (SELECT seq, called FROM runs WHERE disguised) AS disguises USING (seq)
LEFT JOIN (SELECT seq, wraps, is_plain FROM wrappers) AS wrapping USING (seq)
WHERE starts.seq <= before
ORDER BY effect, depth, starts.seq DESC;
