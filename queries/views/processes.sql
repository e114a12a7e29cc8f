-- Every process, with the program that it ran last. One that never ran its own has its parent's.
CREATE VIEW processes AS
SELECT *, NULL::VARCHAR AS tool_call
FROM process_tree;
