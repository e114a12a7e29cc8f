-- The fields of the lines about files, parsed once.
CREATE TABLE file_fields AS
SELECT
    session,
    seq,
    kind,
    unnest(from_json(line, '{
        "time": "BIGINT", "process": "BIGINT",
        "path": "VARCHAR", "unresolved": "BOOLEAN", "name": "VARCHAR", "inferred": "VARCHAR",
        "origin": "VARCHAR", "mount_ns": "BIGINT", "root": "VARCHAR", "deleted": "BOOLEAN",
        "cut": "BIGINT", "access": "VARCHAR", "flags": ["VARCHAR"], "created": "BOOLEAN",
        "target": {"path": "VARCHAR", "inferred": "VARCHAR", "origin": "VARCHAR"},
        "mode": "VARCHAR", "uid": "BIGINT", "gid": "BIGINT", "length": "BIGINT",
        "error": "VARCHAR", "unconfirmed": "BOOLEAN"
    }'))
FROM loaded_file_lines;
