-- Attempts to reach a network address, each with the program that made it.
CREATE TABLE outbound AS
WITH
listeners AS (
    SELECT DISTINCT session, port, true AS served FROM connections WHERE op = 'listen'
),
made AS (
    SELECT contacts.*, programs.* EXCLUDE (session, process, seq, time)
    FROM contacts
    ASOF JOIN programs USING (session, process, seq)
)
SELECT
    made.session,
    made.seq,
    made.time,
    made.process,
    address,
    made.port,
    -- A name from the hosts file is seen only on the command line.
    coalesce(made.host, if(len(hosts) = 1 AND NOT is_agent, hosts[1], NULL)) AS name,
    made.host,
    dns_name,
    protocol,
    outcome,
    bytes_sent,
    bytes_received,
    socket,
    names_loopback(address) OR address IN ('0.0.0.0', '::') AS is_loopback,
    -- A loopback connection that asks for another host is to a proxy, which can lead anywhere.
    is_loopback AND coalesce(names_loopback(name), true) AS is_local,
    is_local AND served IS TRUE AS is_own,
    if(name IS NULL OR is_local, if(contains(address, ':'), '[' || address || ']', address) || coalesce(':' || made.port, ''), name)
        AS destination,
    run,
    made.program,
    made.purpose,
    role,
    is_agent,
    task,
    tool_call,
    made.install_script,
    untrusted
FROM made
LEFT JOIN runs ON runs.session = made.session AND runs.seq = run
LEFT JOIN listeners ON listeners.session = made.session AND listeners.port = made.port;
