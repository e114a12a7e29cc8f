-- What each successful exec runs, as one line: a shell's script, or else its arguments.
CREATE TABLE commands AS
WITH scripts AS (
    SELECT
        *,
        shell_script(argv) AS script,
        -- A script file's arguments begin with its interpreter's.
        argv[coalesce(if(interpreter IS NULL, 1, list_position(
            list_transform(argv, lambda word: parse_filename(word)),
            parse_filename(coalesce(name, path))
        )), 1):] AS words
    FROM execs
    WHERE error IS NULL
)
SELECT
    session,
    seq,
    time,
    process,
    if(script IS NULL, array_to_string(words, ' '), unwrapped(script)) AS command,
    script IS NOT NULL AS shell,
    -- It runs `agentlog hook` or `agentlog grant`, and nothing else.
    if(
        script IS NULL,
        parse_filename(path) = 'agentlog' AND argv[2] IN ('hook', 'grant'),
        regexp_full_match(script, '(''[^'']*/|[^\s;&|<>$`]*/)?agentlog''? (hook|grant) [^;&|<>$`\n]*')
    ) IS TRUE AS helper,
    seq = min(seq) OVER (PARTITION BY session, process) AS first,
    words,
    path,
    name,
    env
FROM scripts;
