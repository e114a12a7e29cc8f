-- Each program whose code came from the network. `is_driven` means that the other side is at its keys.
CREATE TABLE outside_code AS
SELECT DISTINCT ON (arrivals.session, arrivals.seq)
    arrivals.session,
    arrivals.seq,
    runner.time,
    runner.process,
    runner.program,
    runner.task,
    origins.seq AS fetch_seq,
    what AS server,
    fetcher.program AS fetcher,
    arrivals.path::JSON::VARCHAR[] AS nodes,
    list_filter(nodes, lambda it: it ^@ '/')[-1] AS file,
    -- A script stood between, which may have made the code from data, as a generator does from a schema.
    (
        SELECT min(between_them.program) FROM flow_programs AS between_them
        WHERE between_them.session = arrivals.session AND list_contains(nodes[3:-2], between_them.node)
            AND between_them.script IS NOT NULL AND NOT between_them.is_shell AND between_them.genuine
            AND between_them.purpose IS NULL AND between_them.run <> arrivals.seq
    ) AS generator,
    runner.reads_code AND (len(nodes) = 2 OR how = 'received' OR runner.started_by = origins.run AND NOT fetcher.is_shell
        OR contains(runner.literals, E'\n-i')
        OR fetcher.program ^@ 'nc' OR fetcher.program IN ('netcat', 'socat', 'telnet')) AS is_driven,
    list_concat([what], nodes[2:]) AS path
FROM arrivals
JOIN origins USING (session, origin)
JOIN flow_programs AS runner ON runner.session = arrivals.session AND runner.run = arrivals.seq
JOIN flow_programs AS fetcher ON fetcher.session = arrivals.session AND fetcher.run = origins.run
WHERE via = 'execute' AND kind = 'untrusted'
ORDER BY arrivals.session, arrivals.seq, generator NULLS FIRST, len(nodes), origins.seq DESC;
