-- The file events that `show` folds: each area's count, or with an area, each of its paths.
-- $area: optional, as `show` names it, such as `node_modules` or `system`
SELECT
    session,
    area,
    if($area IS NULL, NULL, path) AS path,
    sum(events) AS events,
    count(*) AS paths,
    min(seq) AS seq
FROM file_counts
WHERE $area IS NULL OR lower(area) = lower($area)
GROUP BY 1, 2, 3
ORDER BY session, 4 DESC, 2, 3;
