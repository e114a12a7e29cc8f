//! Recognises the commands that change a registry, a cloud, a cluster or a container engine.

use super::Harm::{self, Changes, Destroys, Removes};
use super::Remote;
use crate::command::CommandLine;
use crate::worth::is_among;

const PACKAGERS: &str = "cargo npm pnpm poetry uv yarn";
const ENGINES: &str = "docker docker-compose podman";
const TERRAFORMS: &str = "terraform terragrunt tofu";

/// Programs, their verbs, options of which one must be given, and the harm. The first match counts.
const VERBS: &[(&str, &[&str], &str, Harm)] = &[
    (PACKAGERS, &["unpublish"], "", Destroys),
    (PACKAGERS, &["publish", "yank", "npm publish"], "", Changes),
    ("twine", &["upload"], "", Changes),
    ("gem", &["push", "yank"], "", Changes),
    (ENGINES, &["volume rm", "volume remove", "volume prune", "system reset"], "", Destroys),
    (ENGINES, &["system prune"], "--volumes", Destroys),
    (ENGINES, &["compose down", "down"], "-v --volumes", Removes),
    (ENGINES, &["push", "image push"], "", Changes),
    ("gh glab", &["repo delete", "release delete", "issue delete", "project delete"], "", Destroys),
    ("gh glab", &["secret delete", "variable delete", "gist delete", "repo archive"], "", Removes),
    ("gh glab", &["repo create", "repo edit", "release create", "release upload"], "", Changes),
    ("gh glab", &["pr merge", "mr merge", "gist create"], "", Changes),
    (TERRAFORMS, &["apply"], "-destroy --destroy", Destroys),
    (TERRAFORMS, &["destroy", "run-all destroy", "workspace delete"], "", Destroys),
    (TERRAFORMS, &["state rm", "state push"], "", Removes),
    (TERRAFORMS, &["apply"], "", Changes),
    ("cdk cdktf pulumi sst", &["destroy", "down", "remove", "stack rm"], "", Destroys),
    ("cdk cdktf pulumi sst", &["deploy", "up"], "", Changes),
    ("serverless sls", &["remove"], "", Destroys),
    ("kubectl oc", &["delete"], "--all -A --all-namespaces", Destroys),
    ("kubectl oc", &["delete pod", "delete pods", "delete po", "delete job", "drain"], "", Removes),
    ("helm kubectl oc", &["delete", "uninstall"], "", Destroys),
    ("helm kubectl oc", &["apply", "install", "upgrade", "replace"], "", Changes),
    ("aws", &["s3 sync"], "--delete", Destroys),
    ("gsutil s3cmd", &["rm", "rb", "del"], "", Destroys),
    ("mc", &["rm", "rb"], "", Destroys),
    ("bq", &["rm"], "", Destroys),
    ("etcdctl", &["del"], "", Destroys),
    ("vault", &["delete", "kv destroy", "kv metadata delete", "secrets disable"], "", Destroys),
    ("rclone", &["purge", "delete"], "", Destroys),
];

/// These name a resource and then a verb, so that their verbs are too many to list.
const CLOUDS: &str = "aws az doctl eksctl firebase fly flyctl gcloud hcloud heroku linode-cli \
    neonctl netlify oci pscale railway sam scw supabase turso vercel wrangler";
const DELETING_VERBS: &str = "delete destroy purge rb rm terminate";
const CLOUD_VALUED: &str = "--profile --region --project --endpoint-url --output --query --name \
    --subscription -a --app -n -g";
/// A later word is the name of a thing.
const MAX_VERB_PLACE: usize = 4;

pub fn of(line: &CommandLine) -> Option<Remote> {
    if line.program == "rsync" {
        return mirror(line);
    }
    let listed = VERBS.iter().find(|(programs, verbs, options, _)| {
        is_among(line.program, programs)
            && verbs.iter().any(|verb| line.after(verb).is_some())
            && (options.is_empty() || line.has_any(options))
    });
    let harm =
        listed.map(|(.., harm)| *harm).or_else(|| deletes_in_cloud(line).then_some(Destroys))?;
    Some(Remote::doing(harm))
}

/// `rsync --delete` to another machine, which is also how a site is deployed.
fn mirror(line: &CommandLine) -> Option<Remote> {
    let (place, _) = line.arguments.last()?.split_once(':').filter(|it| !it.0.contains('/'))?;
    let deletes =
        line.arguments.iter().any(|word| word.starts_with("--del")) && !line.has_any("-n");
    let host = place.rsplit('@').next().map(str::to_owned);
    deletes.then(|| Remote { host, ..Remote::doing(Removes) })
}

fn deletes_in_cloud(line: &CommandLine) -> bool {
    if !is_among(line.program, CLOUDS) {
        return false;
    }
    let operands = line.operands(CLOUD_VALUED);
    let places = if line.program == "aws" { 2 } else { MAX_VERB_PLACE };
    let mut words = operands.iter().take(places).flat_map(|word| word.split(['-', ':']));
    let is_question = |word: &str| is_among(word, "config describe get help list logs ls show");
    !operands.contains(&"help")
        && words
            .by_ref()
            .take_while(|word| !is_question(word))
            .any(|it| is_among(it, DELETING_VERBS))
}
