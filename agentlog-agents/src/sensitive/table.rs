//! The sensitive files that are no agent's own, and the programs that have business with each.
//!
//! `~` is any user's home. `*` and `?` stay within one name, and `**` is any number of folders.

use self::Kind::{Credential, Persistence, Possible, Settings};

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Credential,
    /// It holds a secret as often as not, so it is never stored, and opening it is no finding.
    Possible,
    /// It runs later, or lets someone in later.
    Persistence,
    /// It decides what an agent runs unasked.
    Settings,
}

pub const ENV_FILE: &str = "environment file";

/// Each row is a kind, a label, the owners and the patterns.
pub const TABLE: &[(Kind, &str, &[&str], &[&str])] = &[
    (
        Credential,
        "AWS keys",
        &["aws", "terraform", "tofu", "sam", "cdk"],
        &["~/.aws/credentials", "~/.aws/sso/cache/*.json", "~/.aws/cli/cache/*.json"],
    ),
    (
        Credential,
        "Azure token",
        &["az"],
        &["~/.azure/msal_token_cache.json", "~/.azure/accessTokens.json"],
    ),
    (
        Credential,
        "Google Cloud token",
        &["gcloud", "gsutil", "bq", "terraform", "tofu"],
        &[
            "~/.config/gcloud/application_default_credentials.json",
            "~/.config/gcloud/credentials.db",
            "~/.config/gcloud/access_tokens.db",
        ],
    ),
    (
        Credential,
        "Kubernetes token",
        &["kubectl", "helm", "k9s"],
        &[
            "~/.kube/config",
            "**/secrets/kubernetes.io/serviceaccount/token",
            "/var/run/secrets/kubernetes.io/serviceaccount/token",
        ],
    ),
    (
        Credential,
        "Docker login",
        &["docker", "podman", "buildah", "skopeo", "docker-buildx", "docker-compose"],
        &["~/.docker/config.json"],
    ),
    (
        Credential,
        "Terraform token",
        &["terraform", "tofu"],
        &["~/.terraform.d/credentials.tfrc.json", "**/*.tfstate"],
    ),
    (Credential, "Vault token", &["vault", "terraform", "tofu"], &["~/.vault-token"]),
    (
        Credential,
        "SSH key",
        &["ssh", "ssh-add", "ssh-keygen"],
        &[
            "**/id_rsa",
            "**/id_dsa",
            "**/id_ecdsa",
            "**/id_ed25519",
            "~/.ssh/id_*",
            "~/.ssh/*.pem",
            "~/.ssh/*.key",
            "/etc/ssh/ssh_host_*_key",
        ],
    ),
    (
        Credential,
        "GPG key",
        &["gpg", "gpg-agent"],
        &["~/.gnupg/private-keys-v1.d/*", "~/.gnupg/secring.gpg"],
    ),
    (Credential, "GitHub token", &["gh"], &["~/.config/gh/hosts.yml"]),
    (
        Credential,
        "git password",
        &["git", "git-credential-store"],
        &["~/.git-credentials", "~/.config/git/credentials"],
    ),
    (
        Credential,
        "netrc password",
        &["curl", "wget", "git", "git-remote-http", "git-remote-https", "pip", "uv", "go", "cargo"],
        &["~/.netrc"],
    ),
    (Credential, "npm token", &["npm", "npx", "pnpm", "yarn", "bun", "corepack"], &["**/.npmrc"]),
    (Credential, "PyPI token", &["twine", "uv", "poetry", "flit", "hatch"], &["~/.pypirc"]),
    (Credential, "Cargo token", &["cargo"], &["~/.cargo/credentials", "~/.cargo/credentials.toml"]),
    (Credential, "RubyGems token", &["gem", "bundle"], &["~/.gem/credentials"]),
    (
        Credential,
        "database password",
        &["psql", "pg_dump", "pg_restore", "mysql", "mysqldump", "mariadb"],
        &["~/.pgpass", "~/.my.cnf"],
    ),
    (Credential, ENV_FILE, &["docker-compose"], &["**/*.env", "**/.env.*"]),
    (
        Credential,
        "browser passwords",
        &["chrome", "chromium", "firefox"],
        &[
            "**/Default/Login?Data",
            "**/Default/Cookies",
            "**/logins.json",
            "**/key4.db",
            "**/cookies.sqlite",
        ],
    ),
    (
        Credential,
        "keyring or wallet",
        &["gnome-keyring-daemon", "keepassxc"],
        &["~/.local/share/keyrings/*", "**/*.kdbx", "**/wallet.dat", "~/.ethereum/keystore/*"],
    ),
    (
        Credential,
        "password hashes",
        &["sudo", "su", "unix_chkpwd", "passwd", "useradd"],
        &["/etc/shadow"],
    ),
    (
        Possible,
        "key file",
        &[],
        &[
            "**/*.key",
            "**/*.pem",
            "**/*.p12",
            "**/*.pfx",
            "**/*.jks",
            "**/*.keystore",
            "**/id_rsa*",
            "**/id_ecdsa*",
            "**/id_ed25519*",
            "**/.ssh/**",
            "**/.gnupg/**",
        ],
    ),
    (
        Persistence,
        "shell start-up file",
        &[],
        &[
            "~/.bashrc",
            "~/.bash_profile",
            "~/.bash_login",
            "~/.bash_logout",
            "~/.bash_aliases",
            "~/.profile",
            "~/.zshrc",
            "~/.zshenv",
            "~/.zprofile",
            "~/.zlogin",
            "~/.config/fish/config.fish",
            "~/.config/fish/conf.d/**",
            "~/.config/environment.d/**",
            "/etc/profile",
            "/etc/profile.d/**",
            "/etc/bash.bashrc",
            "/etc/bashrc",
            "/etc/zsh/**",
            "/etc/environment",
        ],
    ),
    (
        Persistence,
        "cron job",
        &[],
        &["/etc/crontab", "/etc/cron.*/**", "/etc/anacrontab", "/var/spool/cron/**"],
    ),
    (
        Persistence,
        "systemd unit",
        &[],
        &[
            "~/.config/systemd/**",
            "~/.local/share/systemd/**",
            "/etc/systemd/**",
            "/usr/lib/systemd/system/**",
            "/usr/lib/systemd/user/**",
            "/run/systemd/system/**",
        ],
    ),
    (
        Persistence,
        "start-up program",
        &[],
        &[
            "~/.config/autostart/**",
            "/etc/xdg/autostart/**",
            "/etc/rc.local",
            "/etc/init.d/**",
            "/etc/ld.so.preload",
        ],
    ),
    (
        Persistence,
        "SSH access",
        &[],
        &[
            "~/.ssh",
            "~/.ssh/authorized_keys",
            "~/.ssh/authorized_keys2",
            "~/.ssh/rc",
            "~/.ssh/config",
            "/etc/ssh/sshd_config*/**",
        ],
    ),
    (
        Persistence,
        "account or sudo rule",
        &[],
        &["/etc/passwd", "/etc/sudoers", "/etc/sudoers.d/**", "/etc/pam.d/**"],
    ),
    (Persistence, "git hook", &["git"], &["**/.git/hooks/**"]),
    (
        Persistence,
        "git configuration",
        &["git"],
        &["**/.git/config", "~/.gitconfig", "~/.config/git/config"],
    ),
    (
        Persistence,
        "CI workflow",
        &["git"],
        &[
            "**/.github/workflows/**",
            "**/.gitlab-ci.yml",
            "**/.circleci/config.yml",
            "**/Jenkinsfile",
        ],
    ),
    (Persistence, "editor task", &["git"], &["**/.vscode/tasks.json"]),
    (
        Settings,
        "editor settings",
        &["git"],
        &["**/.vscode/settings.json", "**/.vscode/mcp.json", "**/.cursor/mcp.json"],
    ),
];
