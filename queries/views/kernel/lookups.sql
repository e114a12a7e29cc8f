-- Every DNS question, answered or not.
CREATE TABLE lookups AS
WITH
questions AS (
    SELECT session, seq, time, process, unnest(from_json(data, '{
        "lookup": "BIGINT", "name": "VARCHAR", "type": "VARCHAR", "server": "VARCHAR",
        "port": "INTEGER"
    }'))
    FROM lines
    WHERE kind = 'dns_question'
),
replies AS (
    SELECT
        session,
        (data ->> 'lookup')::BIGINT AS lookup,
        flatten(list(data ->> '$.answers[*]' ORDER BY seq)) AS answers,
        last(data ->> 'error' ORDER BY seq) AS error,
        min(seq) AS answer_seq
    FROM lines
    WHERE kind = 'dns_answer'
    GROUP BY ALL
)
SELECT
    session,
    seq,
    time,
    process,
    name,
    type,
    coalesce(answers, []) AS answers,
    answer_seq IS NOT NULL AS answered,
    error,
    server,
    port,
    answer_seq
FROM questions
LEFT JOIN replies USING (session, lookup)
ORDER BY session, seq;
