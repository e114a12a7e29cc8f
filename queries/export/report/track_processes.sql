-- The timeline's processes: those with a finding first, then those that lived longest.
SELECT
    coalesce(if(inherited, NULL, exec_seq), seq) AS seq,
    started AS time,
    count(*) OVER () AS total,
    ended,
    if(process IN (SELECT process FROM findings WHERE severity <> 'low'), 'suspect', 'process') AS tag,
    coalesce(argv[:40], []) AS argv,
    called AS real_name,
    concat_ws(', ', 'pid ' || pid, if(inherited, 'a copy of its parent', NULL), 'exit ' || exit_code,
        'killed by ' || signal) AS note
FROM process_tree
LEFT JOIN attributions USING (session, process)
LEFT JOIN (SELECT seq AS exec_seq, called FROM runs WHERE disguised) USING (exec_seq)
WHERE started IS NOT NULL AND role IS DISTINCT FROM 'hook'
ORDER BY tag DESC, ended - started DESC NULLS FIRST
LIMIT 20000;
