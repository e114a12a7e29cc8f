-- All that the lines about files say beyond time, process and path, parsed once for each shape.
CREATE TABLE file_shapes AS
WITH fields AS (
    SELECT shape, session, kind, rest, unnest(from_json(
        try_cast(if(rest ^@ '{', rest, '{"path": null' || rest) AS JSON),
        '{
            "unresolved": "BOOLEAN", "name": "VARCHAR", "inferred": "VARCHAR", "origin": "VARCHAR",
            "mount_ns": "BIGINT", "root": "VARCHAR", "deleted": "BOOLEAN", "cut": "BIGINT",
            "access": "VARCHAR", "flags": ["VARCHAR"], "created": "BOOLEAN",
            "target": {"path": "VARCHAR", "inferred": "VARCHAR", "origin": "VARCHAR"},
            "mode": "VARCHAR", "uid": "BIGINT", "gid": "BIGINT", "length": "BIGINT",
            "error": "VARCHAR", "unconfirmed": "BOOLEAN", "container": "VARCHAR"
        }'
    ))
    FROM loaded_shapes
)
SELECT
    fields.* REPLACE (
        target.path AS target,
        coalesce(flags, []) AS flags,
        created IS TRUE AS created,
        deleted IS TRUE AS deleted,
        unconfirmed IS TRUE AS unconfirmed
    ),
    started_ns,
    is_write(if(rest ^@ '{', rest, concat('{"kind":"', kind, '","path":""', rest))) AS writes,
    fields.unresolved IS NOT TRUE AS resolved,
    coalesce(origin, inferred) AS other_path,
    coalesce(fields.target.origin, fields.target.inferred, fields.target.path) AS real_target
FROM fields
JOIN loaded_sessions USING (session);
