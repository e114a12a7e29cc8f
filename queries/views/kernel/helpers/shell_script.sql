-- The script of `sh -c SCRIPT`, or NULL for any other command line.
CREATE MACRO shell_script(argv) AS if(
    regexp_matches(argv[1], '(^|/)((ba|da|z|k|a)?sh|fish)$'),
    list_filter(
        argv[list_position(list_transform(argv, lambda word: regexp_matches(word, '^-[^-]*c')), true):],
        lambda word: NOT starts_with(word, '-')
    )[1],
    NULL
);

-- One shell word without its quotes.
CREATE MACRO unquoted(word) AS array_to_string(list_transform(
    regexp_extract_all(word, '(?s)''[^'']*''|"(?:[^"\\]|\\.)*"|\\.|[^''"\\]+'),
    lambda piece: CASE piece[1]
        WHEN '''' THEN piece[2:-2]
        WHEN '"' THEN regexp_replace(piece[2:-2], '\\([$`"\\])', '\1', 'g')
        WHEN '\' THEN piece[2:]
        ELSE piece
    END
), '');

-- The command that an agent was asked to run, without Claude Code's or Gemini's wrapper.
CREATE MACRO unwrapped(script) AS trim(CASE
    WHEN regexp_matches(script, '(?s)eval .*&& pwd -P') THEN unquoted(
        regexp_extract(script, '(?s)eval ((?:''[^'']*''|"(?:[^"\\]|\\.)*"|\\.|[^\s''"\\])+)', 1)
    )
    WHEN regexp_matches(script, '(?s)^shopt -u .*'' EXIT\n.*\n\)\n')
        THEN regexp_extract(script, '(?s)'' EXIT\n(.*)\n\)\n', 1)
    ELSE script
END, E' \t\r\n');
