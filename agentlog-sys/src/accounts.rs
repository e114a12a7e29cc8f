//! Looks up users through the C library, so that directory services count too.

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;

/// An entry of the user database.
#[derive(Clone, Debug)]
pub struct Account {
    pub name: OsString,
    pub uid: u32,
    pub gid: u32,
    pub home: OsString,
    pub shell: OsString,
}

impl Account {
    pub fn by_uid(uid: u32) -> Option<Self> {
        // SAFETY: `look_up` passes an entry, a buffer of that length and a place for the result.
        look_up(|entry, buffer, length, found| unsafe {
            libc::getpwuid_r(uid, entry, buffer, length, found)
        })
    }

    pub fn by_name(name: &str) -> Option<Self> {
        let name = CString::new(name).ok()?;
        // SAFETY: as above, and `name` is a C string.
        look_up(|entry, buffer, length, found| unsafe {
            libc::getpwnam_r(name.as_ptr(), entry, buffer, length, found)
        })
    }

    /// The groups that a login would have.
    pub fn groups(&self) -> Vec<u32> {
        const KERNEL_LIMIT: usize = 65_536;
        let name = CString::new(self.name.as_bytes()).expect("the name came from a C string");
        let mut groups = vec![0; KERNEL_LIMIT];
        let mut count = KERNEL_LIMIT as c_int;
        // SAFETY: `groups` has room for `count` entries.
        unsafe { libc::getgrouplist(name.as_ptr(), self.gid, groups.as_mut_ptr(), &mut count) };
        groups.truncate(count as usize);
        groups
    }
}

fn look_up(
    call: impl FnOnce(*mut libc::passwd, *mut c_char, usize, *mut *mut libc::passwd) -> c_int,
) -> Option<Account> {
    let mut entry = MaybeUninit::uninit();
    let mut buffer = vec![0; 64 * 1024];
    let mut found = std::ptr::null_mut();
    call(entry.as_mut_ptr(), buffer.as_mut_ptr(), buffer.len(), &mut found);
    // SAFETY: `found` is null, or points at `entry`, which the call has then filled in.
    let entry = unsafe { found.as_ref() }?;
    let text = |field: *const c_char| {
        // SAFETY: a field that is set points at a C string in `buffer`.
        let bytes = (!field.is_null()).then(|| unsafe { CStr::from_ptr(field) }.to_bytes());
        OsStr::from_bytes(bytes.unwrap_or_default()).to_owned()
    };
    Some(Account {
        name: text(entry.pw_name),
        uid: entry.pw_uid,
        gid: entry.pw_gid,
        home: text(entry.pw_dir),
        shell: text(entry.pw_shell),
    })
}

/// The uid that doas says ran it, and the one that sudo does. `None` is one that cannot be told.
///
/// Each sets its own variable whatever its caller does, but may pass the other's on as it was.
pub fn invokers() -> impl Iterator<Item = Option<u32>> {
    let by_name = |name: OsString| Some(Account::by_name(name.to_str()?)?.uid);
    let doas = std::env::var_os("DOAS_USER").map(by_name);
    let sudo = std::env::var_os("SUDO_UID").map(|uid| uid.to_str()?.parse().ok());
    doas.into_iter().chain(sudo)
}
