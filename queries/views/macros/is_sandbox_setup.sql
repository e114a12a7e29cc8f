-- bubblewrap makes its mount points below `/newroot`, in memory, before it enters its sandbox.
CREATE MACRO is_sandbox_setup(path, mount_ns) AS mount_ns IS NOT NULL AND path ^@ '/newroot/';
