-- What the session had Docker or Podman do through its socket, beyond answering questions.
CREATE VIEW engine_requests AS
SELECT session, seq, time, process, data ->> 'request' AS request, (data ->> 'status')::INTEGER AS status,
    data ->> 'unseen' AS unseen
FROM lines
WHERE kind = 'engine_request';
