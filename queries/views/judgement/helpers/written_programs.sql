-- Programs and scripts that ran after the session had written them.
CREATE TABLE written_programs AS
WITH pairs AS (
    SELECT DISTINCT ON (session, started_files.seq)
        session, started_files.seq, started_files.time, started_files.process, path, area,
        path_writes.seq AS write_seq,
        path_writes.process AS writer
    FROM started_files
    JOIN path_writes USING (session, path)
    WHERE path_writes.seq < started_files.seq AND step IN ('created', 'written', 'replaced') AND op <> 'symlink'
    -- Whoever made the file is its author, though another later moved or patched it.
    ORDER BY session, started_files.seq, path_writes.seq
)
SELECT
    pairs.*,
    program AS writer_program,
    role AS writer_role,
    untrusted AS writer_untrusted,
    purpose IS NOT DISTINCT FROM 'installer' AS by_installer
FROM pairs
ASOF JOIN program_spans AS spans ON spans.session = pairs.session AND spans.process = writer AND spans.seq <= write_seq;
