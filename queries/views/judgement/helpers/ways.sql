-- What a program was told to take, it passes on by any edge. What it only came across, as a search
-- or a test does, is followed no further than its own output.
CREATE MACRO by_any_edge() AS
    ['stdin', 'stdout', 'guess', 'capture', 'send', 'ask', 'read', 'write', 'rename', 'commit', 'push', 'arguments'];
CREATE MACRO by_output() AS ['stdin', 'stdout', 'guess', 'send', 'ask', 'read'];
-- A shell gives its children a value that it holds only where their own arguments show it.
CREATE MACRO by_own_edges() AS list_filter(by_any_edge(), lambda via: via <> 'arguments');
