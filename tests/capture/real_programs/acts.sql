/* The ledger's side of the comparison with strace: what was done to what, and the result. */
SELECT 'exec' AS op, array_to_string(argv, ' ') AS object, error
FROM execs
WHERE interpreter IS NULL
UNION ALL
-- strace shows a script's arguments as they were passed, without the interpreter's.
SELECT 'exec', array_to_string(argv[list_position(argv, path):], ' '), error
FROM execs
WHERE interpreter IS NOT NULL
UNION ALL
SELECT op, concat_ws(' ', path, target, access), error
FROM files
UNION ALL
-- For a connect that goes on in the background, strace sees no more than that it began.
SELECT op, concat_ws(' ', address, port), error
FROM connections;
