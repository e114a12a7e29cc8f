-- The texts and programs of the tool call $id, or else of each. An agent's own wrappers are left out.
WITH
stored AS (
    SELECT tool_call AS id, arg_min(hash, seq) AS output_hash, arg_min(missed, seq) AS output_missed
    FROM texts
    WHERE role = 'output'
    GROUP BY ALL
),
started AS (
    SELECT tool_call AS id, count(*) AS programs_run, list({
        'seq': exec_seq, 'process': process, 'argv': process_tree.argv[:100], 'real_name': if(disguised, called, NULL),
        'exit_code': exit_code, 'signal': signal
    } ORDER BY exec_seq)[:40] AS programs
    FROM process_tree
    JOIN attributions USING (session, process)
    JOIN (SELECT seq AS exec_seq, disguised, called FROM runs) USING (exec_seq)
    ANTI JOIN chores USING (session, process)
    WHERE NOT inherited AND role = 'tool' AND exec_seq NOT IN (SELECT seq FROM wrappers)
    GROUP BY ALL
)
SELECT id, input, output, output_hash, output_missed, output_size,
    coalesce(programs_run, 0) AS programs_run, coalesce(programs, []) AS programs
FROM tool_calls
LEFT JOIN stored USING (id)
LEFT JOIN started USING (id)
WHERE $id::VARCHAR IS NULL OR id = $id;
