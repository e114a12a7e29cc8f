-- What ran, and the limits that the recorder stated.
SELECT
    count(*) AS processes,
    count(*) FILTER (process = script_root) AS install_scripts,
    (SELECT count(*) FROM process_tree WHERE ended IS NULL) AS not_ended,
    (SELECT count(*) FROM privilege_gains WHERE outcome = 'gained') AS privilege_gains,
    (SELECT count(DISTINCT id) FROM containers) AS containers,
    (SELECT coalesce(list(DISTINCT service), []) FROM hand_offs) AS hand_offs,
    (SELECT coalesce(sum((data ->> 'count')::BIGINT), 0) FROM lines WHERE kind = 'uring') AS uring_requests
FROM actors;
