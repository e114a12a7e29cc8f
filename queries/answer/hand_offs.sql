-- The services that ran commands out of sight. The others only answer.
SELECT DISTINCT service FROM hand_offs WHERE service NOT IN ('dbus', 'resolved', 'ssh-agent') ORDER BY service;
