-- Each time that a container was started or entered. All that descends from `process` is its work.
CREATE VIEW containers AS
SELECT session, seq, time, process, data ->> 'id' AS id, data ->> 'action' AS action
FROM lines
WHERE kind = 'container';
