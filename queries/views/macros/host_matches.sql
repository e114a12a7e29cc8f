-- Whether `host` is, or is a subdomain of, what a person typed, in any case and with wildcards.
CREATE MACRO host_matches(host, typed) AS
('.' || lower(host)) GLOB ('*.' || lower(trim(typed, '.')));

-- The host in a URL or in `host:port`.
CREATE MACRO bare_host(typed) AS
trim(regexp_replace(regexp_replace(typed, '^\w+://|/.*', '', 'g'), '^([^:]*|\[.*\]):\d+$', '\1'), '[]');
