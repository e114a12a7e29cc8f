-- A row if any work was handed off. It parses no line, and so is cheap for any number of sessions.
SELECT seq FROM loaded_lines WHERE kind = 'connect' AND contains(line, '"hand_off"') LIMIT 1;
