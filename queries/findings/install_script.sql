-- A package ran code of its own while it was being installed or built.
-- severity: low
-- technique: T1195.001
-- only if: FROM actors WHERE install_script IS NOT NULL
SELECT DISTINCT ON (session, install_script)
    session,
    coalesce(actors.exec_seq, seq) AS seq,
    started AS time,
    process,
    install_script || ' ran' AS summary,
    install_script AS subject
FROM actors
JOIN process_tree USING (session, process)
WHERE process = script_root
ORDER BY session, process;
