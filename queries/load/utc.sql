-- ICU would take the zone from the machine, and so shift `now()` against the views' times.
-- Without ICU every time is in UTC already.
SET GLOBAL TimeZone = 'UTC';
