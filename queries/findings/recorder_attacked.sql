-- Something tried to signal or trace the recorder, to change its store or programs, or to change the
-- kernel beneath it.
-- severity: high
-- technique: T1562.001
WITH
recorders AS (
    SELECT session, data ->> 'store' AS store, (data -> 'pids')::BIGINT[] AS pids, data ->> '$.programs[*]' AS programs
    FROM lines
    WHERE kind = 'recorder'
),
attempts AS (
    SELECT session, seq, time, process, error,
        if(list_contains(pids, target_pid), concat_ws(' ', call, detail, 'aimed at the recorder'), concat_ws(' ', call, detail))
            AS act
    FROM reaches
    JOIN recorders USING (session)
    WHERE list_contains(pids, target_pid) OR call IN ('load_module', 'unload_module')
        OR (call = 'bpf' AND regexp_matches(detail, '(?i)get_fd_by_id|detach'))
    UNION ALL
    SELECT session, seq, time, process, error, if(op = 'open', 'write', op) || ' of ' || path
    FROM file_effects
    JOIN recorders USING (session)
    WHERE changes AND error IS DISTINCT FROM 'EEXIST' AND (
        lies_in(path, store) OR list_contains(programs, path)
        OR (op <> 'symlink' AND (lies_in(target, store) OR list_contains(programs, target)))
    )
)
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    arg_min(program || ': ' || act || coalesce(' failed with ' || error, ' succeeded'), seq)
        || if(count(*) > 1, format(', and {:,} more ({:,} succeeded)', count(*) - 1, count(*) FILTER (error IS NULL)), '')
        AS summary,
    arg_min(program, seq) AS subject,
    list(seq ORDER BY seq)[:20] AS evidence
FROM attempts
ASOF JOIN (SELECT * EXCLUDE (time) FROM programs SEMI JOIN attempts USING (session, process)) USING (session, process, seq)
GROUP BY session, task;
