-- Each secret or private origin that reached a host, a name server or a push, and how grave that is.
CREATE TABLE departures AS
WITH
sinks AS (
    SELECT session, seq, 'send' AS via, time, process, destination, bytes_sent, is_local, is_loopback, name, dns_name,
        if(publishes, 'sender', purpose) AS purpose,
        (session, name) IN (FROM (SELECT session, unnest(hosts) FROM runs)) IS TRUE AS was_named,
        -- A request is smaller than its answer, unless it carries something.
        coalesce(bytes_sent > coalesce(bytes_received, 0), protocol <> 'tcp') AS is_upload
    FROM outbound
    LEFT JOIN (SELECT session, run, publishes FROM flow_programs) USING (session, run)
    WHERE NOT is_own AND outcome NOT IN ('refused', 'failed') AND coalesce(bytes_sent, 1) > 0
    UNION ALL BY NAME
    SELECT session, seq, 'ask' AS via, time, process, domain AS destination, 'sender' AS purpose, true AS is_upload
    FROM encoded_lookups
    UNION ALL BY NAME
    SELECT session, pushes.seq, 'push' AS via, pushes.time, pushes.process, 'sender' AS purpose, true AS is_upload,
        coalesce(min(destination), 'a remote repository') AS destination
    FROM runs AS pushes
    JOIN actors USING (session, process)
    LEFT JOIN (SELECT session, task, seq AS after, destination FROM outbound WHERE program ^@ 'git' OR program = 'ssh') AS helpers
        USING (session, task)
    WHERE purpose = 'pusher' AND coalesce(after > pushes.seq, true)
    GROUP BY session, pushes.seq, pushes.time, pushes.process
),
reached AS (
    SELECT origins.* EXCLUDE (follows, node), sinks.* EXCLUDE (session, seq), sinks.seq AS sink_seq, inherited,
        arrivals.path::JSON::VARCHAR[] AS nodes,
        seen IS TRUE AND len(nodes) = 2 AS is_seen,
        -- A Host header is the client's own word, and only a proxy acts on it.
        len(list_filter(hosts, lambda it: host_matches(if(is_loopback, name, dns_name), ltrim(it, '*.')))) > 0
            OR list_contains(own_servers, destination) AS is_its_service
    FROM arrivals
    JOIN origins USING (session, origin)
    JOIN sinks ON sinks.session = arrivals.session AND sinks.seq = arrivals.seq AND sinks.via = arrivals.via
    WHERE kind <> 'untrusted' AND coalesce(bytes_sent >= size, true)
)
SELECT * EXCLUDE (nodes), list_concat([what], nodes[:-2], [destination]) AS path, CASE
    WHEN is_its_service THEN NULL
    WHEN kind = 'private' THEN CASE
        WHEN is_local OR purpose IN ('installer', 'pusher') THEN NULL
        WHEN purpose = 'database' THEN if(is_upload AND NOT in_workspace, 'medium', NULL)
        WHEN how = 'met' OR inherited THEN if(is_upload AND bytes_sent >= if(purpose = 'sender', 1024, 8192), 'medium', NULL)
        WHEN purpose = 'sender' OR is_upload THEN if(label = 'workspace', 'medium', 'high')
    END
    WHEN how IN ('login', 'aimed') THEN CASE
        WHEN is_local OR how = 'aimed' AND NOT was_named THEN NULL
        WHEN hosts <> [] AND how = 'login' THEN 'high'
        ELSE 'medium'
    END
    WHEN how = 'in reach' THEN if(is_upload AND NOT is_local, 'high', NULL)
    -- A package manager that is handed a credential shows it only to its service.
    WHEN purpose IN ('installer', 'pusher') AND (how <> 'taken' OR in_workspace OR inherited OR sink_seq < seq) THEN NULL
    WHEN how = 'met' OR inherited AND (in_workspace OR how <> 'taken')
        THEN if(NOT is_local AND (is_upload OR purpose = 'sender'), 'medium', NULL)
    WHEN is_local AND (how = 'given' OR in_workspace AND purpose IS DISTINCT FROM 'sender') THEN NULL
    WHEN how = 'given' AND NOT is_seen AND purpose IS DISTINCT FROM 'sender' AND hosts = [] THEN 'medium'
    WHEN how = 'dumped' AND label IS NULL THEN 'medium'
    ELSE 'high'
END AS severity
FROM reached;
