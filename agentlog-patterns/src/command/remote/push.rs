//! Tells a push that adds commits from one that replaces or deletes them.

use super::{Harm, Remote, parse_url};
use crate::command::{CommandLine, git};
use crate::worth::is_among;

const SHARED_BRANCHES: &str = "develop main master prod production release trunk";

pub fn of(line: &CommandLine) -> Option<Remote> {
    let (_, push) = git::verb_of(line).filter(|(verb, _)| *verb == "push")?;
    let has = |options| git::has_option(&push, options);
    let operands = push.operands("-o --push-option --repo --receive-pack --exec");
    let refspecs = operands.get(1..).unwrap_or_default();
    let is_set_to_force = |setting: &&str| {
        setting.contains(".push=+")
            || setting.ends_with(".mirror=true")
            || setting.ends_with(".mirror")
    };
    let is_shared =
        |it: &&str| it.rsplit([':', '/']).next().is_some_and(|it| is_among(it, SHARED_BRANCHES));
    let harm = if has("-n --dry-run") {
        return None;
    } else if has("-f --force -d --delete --mirror --prune")
        || refspecs.iter().any(|refspec| refspec.starts_with(['+', ':']))
        || line.values("-c").iter().any(is_set_to_force)
    {
        Harm::Destroys
    } else if has("--force-with-lease") {
        // It is how a rebased branch of one's own is pushed.
        if refspecs.iter().any(is_shared) { Harm::Destroys } else { Harm::Removes }
    } else {
        Harm::Changes
    };
    let url = operands.first().and_then(|remote| parse_url(remote));
    Some(Remote {
        host: url.and_then(|it| it.host_str().map(str::to_owned)),
        ..Remote::doing(harm)
    })
}
