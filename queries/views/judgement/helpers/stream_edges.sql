-- The edges that descriptors make: standard input and output, and the pipes between programs.
CREATE TABLE stream_edges AS
WITH
descriptors AS (
    SELECT session, run, generate_subscripts(started.stdio, 1) = 1 AS reads, unnest(started.stdio, max_depth := 2)
    FROM flow_programs
    UNION ALL BY NAME
    SELECT session, run, 'pipe' AS type, it.id, it.access = 'read' AS reads
    FROM (SELECT session, run, unnest(started.pipes) AS it FROM flow_programs)
),
ends AS (
    SELECT DISTINCT session, run, reads, type, id,
        CASE type WHEN 'file' THEN path ELSE 'pipe:[' || least(id, peer) || ']' END AS stream
    FROM descriptors
    WHERE type IN ('pipe', 'unix', 'file') AND stream IS NOT NULL
),
-- A pipe with no other known end belongs to the program that started its first holder, as in `$(…)`.
open_ends AS (
    SELECT session, stream, min(run) AS run, unnest(list(DISTINCT NOT reads)) AS reads
    FROM ends
    WHERE type <> 'file'
    GROUP BY session, stream
    -- One end of a socket carries both ways.
    HAVING bool_and(reads) OR NOT bool_or(reads) OR bool_and(type = 'unix') AND count(DISTINCT id) = 1
),
all_ends AS (
    SELECT session, run, reads, stream, run AS seq FROM ends
    UNION ALL
    SELECT session, started_by, reads, stream, run FROM open_ends JOIN flow_programs USING (session, run)
    UNION
    -- A shell that sources `<(…)` reads the pipe itself, although what it starts holds that end too.
    SELECT child.session, parent.run, true, 'pipe:[' || child.started.stdio[2].id || ']', child.run
    FROM flow_programs AS child
    JOIN flow_programs AS parent ON parent.session = child.session AND parent.run = child.started_by
    WHERE child.started.stdio[2].type = 'pipe' AND child.started.stdio[2] <> parent.started.stdio[2]
        AND len(list_filter(parent.sourced, lambda it: it ^@ '<(' AND contains(it, child.program))) > 0
),
-- The first release did not record descriptors. There, neighbours that ran at once may have had a pipe.
unknown AS (
    SELECT session, run, node, until, started_by, reads_code,
        lead({'node': node, 'run': run, 'until': until, 'code': reads_code}) OVER (
            PARTITION BY session, started_by ORDER BY process, run
        ) AS next
    FROM flow_programs
    WHERE started.stdio IS NULL AND NOT adopted
)
SELECT session, if(reads, stream, node) AS source, if(reads, node, stream) AS target,
    if(reads, 'stdin', 'stdout') AS via, seq, until
FROM all_ends
JOIN flow_programs USING (session, run)
UNION ALL
SELECT session, node, next.node, 'guess', next.run, next.until FROM unknown WHERE next.run < until
UNION ALL
SELECT unknown.session, unknown.node, parent.node, 'capture', unknown.run, unknown.until
FROM unknown
JOIN flow_programs AS parent ON parent.session = unknown.session AND parent.run = unknown.started_by;
