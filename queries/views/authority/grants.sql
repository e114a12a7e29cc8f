-- All that a session held: inherited, declared in a policy or settings, or granted on the way.
-- `until` is NULL for what was held to the end. `widened` marks what it did not start with.
CREATE TABLE grants AS
WITH
surveys AS (
    SELECT session, seq, time, unnest(from_json(data, '{
        "uid": "VARCHAR", "gid": "VARCHAR", "groups": ["VARCHAR"], "capabilities": ["VARCHAR"],
        "writable_mounts": ["VARCHAR"], "credentials": ["VARCHAR"],
        "secret_environment": ["VARCHAR"], "no_new_privs": "BOOLEAN", "seccomp": "VARCHAR",
        "descriptors": [{"fd": "VARCHAR", "target": "VARCHAR"}], "container": "VARCHAR",
        "sockets": [{"service": "VARCHAR", "path": "VARCHAR"}]
    }'))
    FROM lines
    WHERE kind = 'inherited'
),
inherited_lists AS (
    SELECT session, seq, time, unnest(map_entries(MAP {
        'user': [uid],
        'group': list_distinct(list_prepend(gid, groups)),
        'capability': capabilities,
        'mount': writable_mounts,
        'descriptor': list_transform(descriptors, lambda it: it.fd || ' ' || it.target),
        'socket': list_transform(sockets, lambda it: it.service || ' ' || it.path),
        'credential': credentials,
        'secret': secret_environment,
        'sandbox': [
            if(no_new_privs, 'no_new_privs', NULL),
            'seccomp ' || nullif(seccomp, 'disabled'),
            'container ' || container
        ]
    })) AS entry
    FROM surveys
),
inherited AS (
    SELECT session, seq, time, entry.key AS kind, unnest(entry.value) AS scope FROM inherited_lists
),
-- A person's yes holds for its call, or for good if they said so.
approvals AS (
    SELECT
        session,
        coalesce(reported.decision_seq, reported.seq) AS seq,
        least(coalesce(decided, reported.started), closed) AS time,
        reported.process,
        reported.agent AS origin,
        summary AS scope,
        if((ruling ->> 'lasting') IS NULL AND isfinite(closed), closed, NULL) AS until,
        approver,
        id AS tool_call,
        reason
    FROM tool_calls
    JOIN reported_calls AS reported USING (session, id)
    WHERE decision = 'allowed' AND (approver = 'user' OR (ruling ->> 'lasting') IS NOT NULL)
),
everything AS (
    SELECT * EXCLUDE (matcher)
    FROM rules
    LEFT JOIN (SELECT session, process, tool_call FROM attributions) USING (session, process)
    UNION ALL BY NAME
    SELECT *, 'inherited' AS source, 'allow' AS effect, false AS widened
    FROM inherited
    WHERE scope IS NOT NULL
    UNION ALL BY NAME
    SELECT *, 'approval' AS source, 'allow' AS effect, 'call' AS kind, true AS widened
    FROM approvals
)
SELECT session, seq, time, process, source, kind, scope, until, effect, origin, approver, widened,
    previous, tool_call, reason
FROM everything
ORDER BY session, time, seq, kind, scope;
