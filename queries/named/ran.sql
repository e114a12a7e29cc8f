-- Every program that was started, with its arguments and how its process ended.
SELECT session, execs.seq, time, process, parent, exit_code, signal, execs.cwd, path, execs.argv
FROM execs
LEFT JOIN process_tree USING (session, process)
WHERE error IS NULL
ORDER BY time, session, execs.seq;
