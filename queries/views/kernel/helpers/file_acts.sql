-- `files`, with `writes`: whether the event changes the file or tries to.
CREATE VIEW file_acts AS
SELECT
    session,
    seq,
    wall_time(started_ns, time) AS time,
    process,
    kind AS op,
    path,
    target,
    access,
    resolved,
    error,
    -- The best known real paths: past bind mounts, and past symlinked directories.
    coalesce(other_path, path) AS real_path,
    real_target,
    flags,
    created,
    deleted,
    unconfirmed,
    name,
    inferred,
    origin,
    mount_ns,
    root,
    cut,
    mode,
    uid,
    gid,
    length,
    container,
    writes
FROM file_rows
JOIN file_shapes USING (shape);
