-- Every program that was started, with its arguments and how its process ended.
SELECT session, execs.seq, time, process, parent, execs.argv, path, execs.cwd, exit_code, signal
FROM execs
LEFT JOIN process_tree USING (session, process)
WHERE error IS NULL
ORDER BY time, session, execs.seq;
