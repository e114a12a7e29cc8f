-- Each way by which data could pass from one program, file, pipe or connection to another.
-- It could pass from the line `seq` until the line `until`.
CREATE VIEW flows AS
SELECT session, seq, until, source, via, target FROM flow_edges ORDER BY session, seq, source, target, via;
