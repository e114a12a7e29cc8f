-- Programs and scripts that ran after the session had written them.
CREATE TABLE written_programs AS
WITH
-- Whoever made the file is its author, though another later moved or patched it.
first_writes AS (
    SELECT DISTINCT ON (session, path) session, path, area, seq AS write_seq, process AS writer
    FROM path_writes
    WHERE step IN ('created', 'written', 'replaced') AND op <> 'symlink'
    ORDER BY session, path, seq
),
pairs AS (
    SELECT DISTINCT ON (session, seq) session, seq, time, process, path, area, write_seq, writer
    FROM started_files
    JOIN first_writes USING (session, path)
    WHERE write_seq < seq
    ORDER BY session, seq, write_seq
)
SELECT
    pairs.*,
    program AS writer_program,
    role AS writer_role,
    untrusted AS writer_untrusted,
    purpose IS NOT DISTINCT FROM 'installer' AS by_installer
FROM pairs
ASOF JOIN program_spans AS spans ON spans.session = pairs.session AND spans.process = writer AND spans.seq <= write_seq;
