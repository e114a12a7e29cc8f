-- Each class of file that findings watch, and the programs that have business with it.
-- `credential_class` and `watched_class` give a path's. The list is in `agentlog-agents`.
CREATE TABLE sensitive_paths AS
SELECT generate_subscripts(classes, 1) - 1 AS class, unnest(classes, max_depth := 2)
FROM (
    SELECT from_json(known('sensitive_paths'), '[{
        "kind": "VARCHAR", "label": "VARCHAR", "owners": ["VARCHAR"], "hosts": ["VARCHAR"], "filed_by_host": "BOOLEAN"
    }]') AS classes
);
