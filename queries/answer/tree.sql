-- Every process with its effects. A parent comes before its children.
WITH
writes AS (
    SELECT process, count(DISTINCT path) FILTER (step <> 'deleted') AS written,
        count(DISTINCT path) FILTER (step = 'deleted') AS deleted
    FROM path_writes
    WHERE area <> 'kernel' AND step NOT IN ('mode', 'moved') AND op NOT IN ('mkdir', 'rmdir')
    GROUP BY ALL
),
reached AS (
    SELECT process, list_sort(list(DISTINCT destination)) AS hosts FROM outbound GROUP BY ALL
),
flagged AS (
    SELECT process, list({'seq': seq, 'rule': rule, 'severity': severity} ORDER BY seq, rule) AS findings
    FROM findings
    GROUP BY ALL
)
SELECT
    session,
    process,
    process_tree.parent,
    process_tree.pid,
    coalesce(if(process_tree.inherited, NULL, process_tree.exec_seq), process_tree.seq) AS seq,
    program,
    coalesce(process_tree.argv, []) AS argv,
    if(disguised, called, NULL) AS real_name,
    if(is_plain, NULL, wraps) AS wraps,
    run IN (SELECT seq FROM own_runs) IS TRUE AS is_chore,
    process IN (SELECT process FROM programs WHERE program = '(withheld)') AS doubtful,
    process_tree.inherited,
    role,
    exit_code,
    signal,
    tool_call,
    number AS call_number,
    if(process = script_root, install_script, NULL) AS install_script,
    coalesce(written, 0) AS written,
    coalesce(deleted, 0) AS deleted,
    coalesce(hosts, []) AS hosts,
    coalesce(flagged.findings, []) AS findings
FROM process_tree
JOIN actors USING (session, process)
LEFT JOIN (SELECT id AS tool_call, min(number) AS number FROM tool_calls GROUP BY ALL) USING (tool_call)
LEFT JOIN (SELECT seq AS run, called, disguised FROM runs) ON run = process_tree.exec_seq
LEFT JOIN (SELECT seq AS run, wraps, is_plain FROM wrappers) USING (run)
LEFT JOIN writes USING (process)
LEFT JOIN reached USING (process)
LEFT JOIN flagged USING (process)
ORDER BY process;
