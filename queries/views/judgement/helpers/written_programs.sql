-- Programs and scripts that ran after the session had written them.
CREATE TABLE written_programs AS
WITH
started AS (
    SELECT session, seq, time, process, unnest([
        real_path,
        if(script ^@ '/', script, rtrim(cwd, '/') || '/' || regexp_replace(script, '^\./', ''))
    ]) AS path
    FROM execs
    JOIN (SELECT session, seq, script FROM commands) USING (session, seq)
),
pairs AS (
    SELECT DISTINCT ON (session, started.seq)
        session, started.seq, started.time, started.process, path, area,
        path_writes.seq AS write_seq,
        path_writes.process AS writer
    FROM started
    JOIN path_writes USING (session, path)
    WHERE path_writes.seq < started.seq AND step IN ('created', 'written', 'replaced') AND op <> 'symlink'
    -- Whoever made the file is its author, though another later moved or patched it.
    ORDER BY session, started.seq, path_writes.seq
)
SELECT
    pairs.*,
    program_at(earlier, program, write_seq) AS writer_program,
    role AS writer_role,
    install_script AS writer_script,
    -- Putting programs in place is what these are for.
    regexp_full_match(
        writer_program,
        'npm|npx|pnpm|yarn|bun|pip|uv|venv|virtualenv|ensurepip|cargo|rustc|rustup|go|link|git|dpkg'
        || '|(.*-)?(ld|lld|mold)(\..*)?'
    ) AS by_installer
FROM pairs
JOIN actors ON actors.session = pairs.session AND actors.process = writer;
