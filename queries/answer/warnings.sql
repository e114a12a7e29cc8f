-- What the recorder said limits this record.
SELECT min(seq) AS seq, data ->> 'code' AS code, arg_min(data ->> 'message', seq) AS message
FROM lines
WHERE kind = 'warning'
GROUP BY code
ORDER BY 1;
