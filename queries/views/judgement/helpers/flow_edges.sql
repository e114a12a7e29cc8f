-- `flows`, with what the search along it needs besides.
CREATE TABLE flow_edges AS
WITH
reads AS (
    SELECT session, run, node, purpose, path, seq,
        -- What is written to a file after it was last opened is not read from it, unlike a FIFO.
        if((session, path) IN (SELECT (session, path) FROM path_writes WHERE op = 'mknod'), until, last_seq) AS until
    FROM file_reads
    JOIN flow_programs USING (session, run)
    SEMI JOIN path_writes USING (session, path)
),
sockets AS (
    SELECT session, seq, socket, op, run, node, until, node_of('connection', seq) AS connection
    FROM (
        SELECT session, seq, socket, op, run
        FROM (FROM contacts UNION ALL FROM connections WHERE op = 'accept' AND protocol <> 'unix')
        ASOF JOIN programs USING (session, process, seq)
    )
    JOIN flow_programs USING (session, run)
),
edges AS (
    FROM stream_edges
    UNION ALL BY NAME FROM code_edges
    UNION ALL BY NAME FROM write_edges
    UNION ALL BY NAME
    SELECT session, path AS source, node AS target, 'read' AS via, seq, until FROM reads
    UNION ALL BY NAME
    SELECT session, source, path AS target, 'rename' AS via, seq, seq AS until
    FROM path_writes
    WHERE (step = 'replaced' OR op IN ('link', 'symlink')) AND area NOT IN ('git', 'node_modules', 'Python packages')
    UNION ALL BY NAME
    -- A shell passes nothing on in words that stood in its script as they are.
    SELECT child.session, parent.node AS source, child.node AS target, 'arguments' AS via, child.run AS seq, child.run AS until
    FROM flow_programs AS child
    JOIN flow_programs AS parent ON parent.session = child.session AND parent.run = child.started_by
    WHERE NOT parent.shell OR len(list_filter(list_append(child.arguments, child.code), lambda it: NOT contains(parent.literals, it))) > 0
    UNION ALL BY NAME
    SELECT session, node AS source, connection AS target, 'send' AS via, seq, until FROM sockets
    UNION ALL BY NAME
    SELECT session, connection AS source, node AS target, 'receive' AS via, seq, until FROM sockets
    UNION ALL BY NAME
    -- A connection that a program is given as its input or output, as by bash's /dev/tcp.
    SELECT holder.session, if(reads, connection, holder.node) AS source, if(reads, holder.node, connection) AS target,
        if(reads, 'receive', 'send') AS via, sockets.seq, holder.until
    FROM (SELECT *, unnest([true, false]) AS reads, unnest(started.stdio[:2]).socket AS given FROM flow_programs) AS holder
    JOIN sockets ON sockets.session = holder.session AND sockets.socket = given
    UNION ALL BY NAME
    SELECT session, node AS source, node_of('lookup', seq) AS target, 'ask' AS via, seq, seq AS until
    FROM encoded_lookups
    JOIN flow_programs USING (session, run)
    UNION ALL BY NAME
    SELECT session, node AS source, 'the repository' AS target, 'commit' AS via, run AS seq, until
    FROM flow_programs
    WHERE purpose = 'committer'
    UNION ALL BY NAME
    SELECT session, 'the repository' AS source, 'push by ' || node AS target, 'push' AS via, run AS seq, run AS until
    FROM flow_programs
    JOIN process_tree USING (session, process)
    WHERE purpose = 'pusher' AND remote_change IS NOT NULL AND coalesce(exit_code, 0) = 0
)
SELECT * REPLACE (one_of_many IS TRUE AS one_of_many) FROM edges WHERE source IS NOT NULL AND target IS NOT NULL;
