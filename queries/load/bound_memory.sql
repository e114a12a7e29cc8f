-- Each thread needs room of its own, and not all that DuckDB takes counts against its limit.
SET VARIABLE spill_folder = (FROM spill_folder);
SET temp_directory = getvariable('spill_folder');
DROP TABLE spill_folder;
SET threads = least(current_setting('threads'), 4);
SET memory_limit = '600MiB';
SET allowed_configs = ['memory_limit'];
