-- Every attempt to change identity or capabilities, with the identity that followed.
CREATE VIEW privileges AS
SELECT * REPLACE (
    gained IS TRUE AS gained,
    user_namespace IS TRUE AS user_namespace,
    coalesce(requested, []) AS requested
)
FROM (
    SELECT session, seq, time, process, unnest(from_json(data, '{
        "call": "VARCHAR", "uid": "BIGINT", "euid": "BIGINT", "gid": "BIGINT", "egid": "BIGINT",
        "capabilities": ["VARCHAR"], "error": "VARCHAR", "gained": "BOOLEAN",
        "user_namespace": "BOOLEAN", "requested": ["BIGINT"], "groups": ["BIGINT"],
        "groups_cut": "BIGINT", "container": "VARCHAR"
    }'))
    FROM lines
    WHERE kind = 'privilege'
);
