-- Where data came from the network, other than to a package manager or to the agent itself.
CREATE TABLE untrusted_origins AS
WITH received AS (
    SELECT session, seq, run, destination AS what, purpose IS NOT DISTINCT FROM 'sender' OR NOT is_local AS is_download
    FROM outbound
    WHERE outcome = 'established' AND NOT is_agent AND coalesce(purpose, '') NOT IN ('installer', 'pusher')
        AND (NOT is_own OR purpose IS NULL)
    UNION ALL
    SELECT session, seq, run, address || coalesce(':' || port, ''), false
    FROM connections
    ASOF JOIN programs USING (session, process, seq)
    WHERE op = 'accept' AND protocol <> 'unix' AND NOT is_agent
)
SELECT session, run, seq, 'untrusted' AS kind, node_of('connection', seq) AS node, what,
    if(is_download, 'downloaded', 'received') AS how,
    -- A server writes and runs much that has nothing to do with what its clients send.
    ['receive', 'stdin', 'stdout', 'execute'] || if(is_download, ['guess', 'read', 'write', 'rename'], []) AS follows
FROM received;
