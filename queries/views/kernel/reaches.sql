-- Calls that reach beyond the tree or confine it: signals, ptrace, mounts, namespaces, sandboxes.
CREATE VIEW reaches AS
SELECT * REPLACE (outside IS TRUE AS outside)
FROM (
    SELECT session, seq, time, process, unnest(from_json(data, '{
        "call": "VARCHAR", "detail": "VARCHAR", "target_pid": "BIGINT", "target_process": "BIGINT",
        "outside": "BOOLEAN", "path": "VARCHAR", "source": "VARCHAR", "error": "VARCHAR"
    }'))
    FROM lines
    WHERE kind = 'reach'
);
