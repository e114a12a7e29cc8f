-- The credentials to rotate, each with what exposed it and to whom.
-- Those that were sent come first, and those that were only in reach of hostile code come last.
SELECT session, seq, time, credential, kind, exposure, exposed_to
FROM rotation
ORDER BY session, rank = 4, seq, credential;
