-- The edges by which data becomes code. Each ends at the node `code of PROGRAM`.
CREATE TABLE code_edges AS
WITH
files_run AS (
    SELECT session, seq AS run, path FROM started_files
    UNION ALL
    SELECT session, run, path
    FROM file_reads
    JOIN flow_programs USING (session, run)
    -- The path may be spelt with a variable, and a script file is not parsed.
    WHERE is_shell AND (sourced <> [] OR script IS NOT NULL AND regexp_matches(path, '\.(ba|z)?sh$'))
        OR program IN ('make', 'gmake', 'just') AND (regexp_matches(path, '(?i)/(gnu)?(make|just)file$|\.mk$') OR names_file(data, path) AND list_contains(arguments, '-f'))
),
sources AS (
    SELECT session, run, path AS source FROM files_run
    UNION ALL
    SELECT stream_edges.session, run, source
    FROM stream_edges
    JOIN flow_programs ON flow_programs.session = stream_edges.session AND node = target
    WHERE (via = 'stdin' OR via = 'guess' AND (stream_edges.session, source) NOT IN (SELECT (session, source) FROM write_edges))
        AND (reads_code OR script ^@ '/dev/' OR len(list_filter(sourced, lambda it: it ^@ '<(' OR it ^@ '/dev/')) > 0)
    UNION ALL
    SELECT session, run, node FROM flow_programs WHERE evaluates
    UNION ALL
    -- Code that its parent made up as it ran, or a shell that its parent drives through a terminal.
    SELECT child.session, child.run, parent.node
    FROM flow_programs AS child
    JOIN flow_programs AS parent ON parent.session = child.session AND parent.run = child.started_by
    WHERE (parent.shell OR parent.program = 'xargs') AND NOT contains(parent.literals, child.code)
            -- In `python -c "print('$value')"` the code is the parent's own, around a value.
            AND (child.is_shell OR child.evaluates OR NOT contains(parent.literals, E'\n' || left(child.code, 6)))
        OR child.reads_code AND child.is_shell AND NOT parent.is_shell AND child.started.stdio[1].type = 'terminal'
    UNION ALL
    SELECT flow_programs.session, run, node_of('connection', connections.seq)
    FROM flow_programs
    JOIN connections ON connections.session = flow_programs.session AND connections.socket = started.stdio[1].socket
    WHERE reads_code
)
SELECT session, source, 'code of ' || node AS target, 'execute' AS via, run AS seq,
    -- A file counts as it was when it was run, and a stream for as long as it is read.
    if(source ^@ '/' AND sourced = [] AND NOT reads_code, run, until) AS until
FROM sources
JOIN flow_programs USING (session, run);
