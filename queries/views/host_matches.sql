-- Whether `host` is, or is a subdomain of, what a person typed, in any case and with wildcards.
CREATE MACRO host_matches(host, typed) AS
('.' || lower(host)) GLOB ('*.' || lower(trim(typed, '.')));
