-- Every open and every change of a file, whether or not it worked.
CREATE VIEW files AS
SELECT
    session,
    seq,
    wall_time(started_ns, time) AS time,
    process,
    kind AS op,
    path,
    target.path AS target,
    access,
    unresolved IS NOT TRUE AS resolved,
    error,
    -- The best known real paths: past bind mounts, and past symlinked directories.
    coalesce(origin, inferred, path) AS real_path,
    coalesce(target.origin, target.inferred, target.path) AS real_target,
    coalesce(flags, []) AS flags,
    created IS TRUE AS created,
    deleted IS TRUE AS deleted,
    unconfirmed IS TRUE AS unconfirmed,
    name,
    inferred,
    origin,
    mount_ns,
    root,
    cut,
    mode,
    uid,
    gid,
    length
FROM file_fields
JOIN loaded_sessions USING (session);
