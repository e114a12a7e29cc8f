-- Where data that matters came into a program, and the kinds of edge that it `follows` from there.
CREATE TABLE origins AS
SELECT row_number() OVER (ORDER BY session, seq, kind, what, how) AS origin, *
FROM (FROM secret_origins UNION ALL BY NAME FROM private_origins UNION ALL BY NAME FROM untrusted_origins);
