-- A package ran code of its own while it was being installed or built.
-- severity: low
-- technique: T1195.001
-- only if: FROM actors WHERE install_script IS NOT NULL
SELECT DISTINCT ON (session, install_script)
    session,
    coalesce(actors.exec_seq, seq) AS seq,
    started AS time,
    process,
    if(untrusted AND hosts IS NOT NULL, 'medium', 'low') AS severity,
    install_script || ' ran' || coalesce(', and contacted ' || first_few(hosts), '') AS summary,
    install_script AS subject
FROM actors
JOIN process_tree USING (session, process)
LEFT JOIN (
    SELECT session, task, list_sort(list(DISTINCT destination)) AS hosts FROM outbound WHERE NOT is_local GROUP BY ALL
) USING (session, task)
WHERE process = script_root
ORDER BY session, process;
