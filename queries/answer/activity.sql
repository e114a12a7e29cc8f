-- What ran, and the limits that the recorder stated.
SELECT
    count(*) AS processes,
    count(*) FILTER (process = script_root) AS install_scripts,
    (SELECT count(*) FROM process_tree WHERE ended IS NULL) AS not_ended,
    (SELECT count(*) FROM lines WHERE kind = 'privilege' AND (data ->> 'gained') = 'true') AS privilege_gains,
    (SELECT coalesce(list(DISTINCT data ->> 'hand_off'), []) FROM lines
        WHERE kind = 'connect' AND (data ->> 'hand_off') IS NOT NULL AND (data ->> 'error') IS NULL) AS hand_offs,
    (SELECT coalesce(sum((data ->> 'count')::BIGINT), 0) FROM lines WHERE kind = 'uring') AS uring_requests
FROM actors;
