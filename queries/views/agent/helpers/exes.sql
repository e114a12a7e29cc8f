-- The file that each process was running from the line `seq` on.
CREATE VIEW exes AS
SELECT spans.session, spans.process, spans.seq, coalesce(execs.exe, adopted.exe) AS exe
FROM program_spans AS spans
LEFT JOIN execs ON execs.session = spans.session AND execs.seq = run
LEFT JOIN (SELECT session, seq, data ->> 'exe' AS exe FROM lines WHERE kind = 'adopt') AS adopted
    ON adopted.session = spans.session AND adopted.seq = run;
