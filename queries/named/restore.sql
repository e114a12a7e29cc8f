-- The files to restore: each that was deleted and that the session had not made, by top folder.
-- Caches, installed packages, build output and temporary files are left out.
SELECT
    session,
    folder,
    count(*) OVER (PARTITION BY session, folder) AS files_in_folder,
    path,
    seq,
    time,
    program,
    tool_call
FROM deletions
ORDER BY session, files_in_folder DESC, folder, path;
