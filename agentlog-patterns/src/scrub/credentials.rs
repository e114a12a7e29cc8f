//! The files that are known to hold credentials.

use std::path::Path;

/// Below a home directory or a workspace.
pub const WELL_KNOWN: &[&str] = &[
    ".aws/credentials",
    ".azure/msal_token_cache.json",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud/application_default_credentials.json",
    ".config/gcloud/credentials.db",
    ".config/gh/hosts.yml",
    ".docker/config.json",
    ".env",
    ".env.local",
    ".env.production",
    ".gem/credentials",
    ".gemini/oauth_creds.json",
    ".git-credentials",
    ".kube/config",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".ssh/id_dsa",
    ".ssh/id_ecdsa",
    ".ssh/id_ed25519",
    ".ssh/id_rsa",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
];

const KEY_EXTENSIONS: &[&str] = &["key", "pem", "p12", "pfx", "jks", "keystore", "kdbx", "tfstate"];
const TEMPLATE_EXTENSIONS: &[&str] = &["example", "sample", "template", "dist", "pub"];

/// Judges by the name alone. The path may be relative.
pub fn is_credential_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    if TEMPLATE_EXTENSIONS.contains(&&*extension) {
        return false;
    }
    let is_key_folder = |folder: &Path| folder.ends_with(".ssh") || folder.ends_with(".gnupg");
    WELL_KNOWN.iter().any(|known| path.ends_with(known))
        || KEY_EXTENSIONS.contains(&&*extension)
        || [".env.", "id_rsa", "id_ecdsa", "id_ed25519"].iter().any(|start| name.starts_with(start))
        || extension == "env"
        || path.ancestors().skip(1).any(is_key_folder)
}
