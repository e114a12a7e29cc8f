-- DuckDB tries every pair of rows where it expects few, and after a few joins it cannot tell.
SET GLOBAL asof_loop_join_threshold = 0;
SET GLOBAL merge_join_threshold = 0;
SET GLOBAL nested_loop_join_threshold = 0;
