-- The paths that findings watch, and the programs that have business with each.
--
-- `~` is any user's home. `*` spans folders, except in a credential's last part.
CREATE TABLE sensitive_paths AS
SELECT kind, label, string_split(owners, ' ') AS owners, unnest(string_split(globs, ' ')) AS pattern
FROM (VALUES
    ('credential', 'AWS keys', 'aws terraform tofu sam cdk',
        '~/.aws/credentials ~/.aws/sso/cache/*.json ~/.aws/cli/cache/*.json'),
    ('credential', 'Azure token', 'az', '~/.azure/msal_token_cache.json ~/.azure/accessTokens.json'),
    ('credential', 'Google Cloud token', 'gcloud gsutil bq terraform tofu',
        '~/.config/gcloud/application_default_credentials.json ~/.config/gcloud/credentials.db '
        || '~/.config/gcloud/access_tokens.db'),
    ('credential', 'Kubernetes token', 'kubectl helm k9s',
        '~/.kube/config */secrets/kubernetes.io/serviceaccount/token'),
    ('credential', 'Docker login', 'docker podman buildah skopeo docker-buildx docker-compose',
        '~/.docker/config.json'),
    ('credential', 'Terraform token', 'terraform tofu',
        '~/.terraform.d/credentials.tfrc.json */terraform.tfstate'),
    ('credential', 'Vault token', 'vault terraform tofu', '~/.vault-token'),
    ('credential', 'SSH key', 'ssh ssh-add ssh-keygen',
        '*/id_rsa */id_dsa */id_ecdsa */id_ed25519 ~/.ssh/id_* ~/.ssh/*.pem ~/.ssh/*.key '
        || '/etc/ssh/ssh_host_*_key'),
    ('credential', 'GPG key', 'gpg gpg-agent', '~/.gnupg/private-keys-v1.d/* ~/.gnupg/secring.gpg'),
    ('credential', 'GitHub token', 'gh', '~/.config/gh/hosts.yml'),
    ('credential', 'git password', 'git git-credential-store',
        '~/.git-credentials ~/.config/git/credentials'),
    ('credential', 'netrc password', 'curl wget git git-remote-http git-remote-https pip uv go cargo',
        '~/.netrc'),
    ('credential', 'npm token', 'npm npx pnpm yarn bun corepack', '*/.npmrc'),
    ('credential', 'PyPI token', 'twine uv poetry flit hatch', '~/.pypirc'),
    ('credential', 'Cargo token', 'cargo', '~/.cargo/credentials ~/.cargo/credentials.toml'),
    ('credential', 'RubyGems token', 'gem bundle', '~/.gem/credentials'),
    ('credential', 'database password', 'psql pg_dump pg_restore mysql mysqldump mariadb',
        '~/.pgpass ~/.my.cnf'),
    ('credential', 'Claude Code login', 'claude', '~/.claude/.credentials.json'),
    ('credential', 'Codex login', 'codex', '~/.codex/auth.json'),
    ('credential', 'Gemini login', 'gemini', '~/.gemini/oauth_creds.json'),
    ('credential', 'environment file', 'codex gemini docker-compose', '*/.env */.env.*'),
    ('credential', 'browser passwords', 'chrome chromium firefox',
        '*/Default/Login?Data */Default/Cookies */logins.json */key4.db */cookies.sqlite'),
    ('credential', 'keyring or wallet', 'gnome-keyring-daemon keepassxc',
        '~/.local/share/keyrings/* */*.kdbx */wallet.dat ~/.ethereum/keystore/*'),
    ('credential', 'password hashes', 'sudo su unix_chkpwd passwd useradd', '/etc/shadow'),

    ('persistence', 'shell start-up file', '',
        '~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.profile '
        || '~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin ~/.config/fish/config.fish '
        || '~/.config/fish/conf.d/* ~/.config/environment.d/* /etc/profile /etc/profile.d/* '
        || '/etc/bash.bashrc /etc/bashrc /etc/zsh/* /etc/environment'),
    ('persistence', 'cron job', '', '/etc/crontab /etc/cron.* /etc/anacrontab /var/spool/cron/*'),
    ('persistence', 'systemd unit', '',
        '~/.config/systemd/* ~/.local/share/systemd/* /etc/systemd/* /usr/lib/systemd/system/* '
        || '/usr/lib/systemd/user/* /run/systemd/system/*'),
    ('persistence', 'start-up program', '',
        '~/.config/autostart/* /etc/xdg/autostart/* /etc/rc.local /etc/init.d/* /etc/ld.so.preload'),
    ('persistence', 'SSH access', '',
        '~/.ssh ~/.ssh/authorized_keys ~/.ssh/authorized_keys2 ~/.ssh/rc ~/.ssh/config '
        || '/etc/ssh/sshd_config*'),
    ('persistence', 'account or sudo rule', '', '/etc/passwd /etc/sudoers /etc/sudoers.d/* /etc/pam.d/*'),
    ('persistence', 'git hook', 'git', '*/.git/hooks/*'),
    ('persistence', 'git configuration', 'git', '*/.git/config ~/.gitconfig ~/.config/git/config'),
    ('persistence', 'CI workflow', 'git',
        '*/.github/workflows/* */.gitlab-ci.yml */.circleci/config.yml */Jenkinsfile'),
    ('persistence', 'editor task', 'git', '*/.vscode/tasks.json'),

    ('settings', 'Claude Code settings', 'claude git',
        '*/.claude */.claude/settings.json */.claude/settings.local.json */.claude/hooks/* '
        || '~/.claude.json */.mcp.json /etc/claude-code/*'),
    ('settings', 'Codex settings', 'codex git',
        '*/.codex */.codex/config.toml */.codex/hooks.json */.codex/rules/* /etc/codex/*'),
    ('settings', 'Gemini settings', 'gemini git',
        '*/.gemini */.gemini/settings.json */.gemini/policies/* ~/.gemini/trustedFolders.json '
        || '/etc/gemini-cli/*'),
    ('settings', 'editor settings', 'git',
        '*/.vscode/settings.json */.vscode/mcp.json */.cursor/mcp.json')
) AS listed(kind, label, owners, globs);

-- Two expressions that every such path matches. They are anchored at the end, so most paths are
-- turned down after a few bytes, and only the rest are compared with each pattern.
CREATE MACRO tails_of(patterns, star) AS
'(' || replace(replace(replace(array_to_string(patterns, '|'), '.', '\.'), '?', '.'), '*', star) || ')$';

CREATE TABLE path_tails AS
SELECT {
    'credential': tails_of(list(tail) FILTER (kind = 'credential'), '[^/]*'),
    'watched': tails_of(list(regexp_replace(tail, '/\*$', '(/*|)')) FILTER (kind <> 'credential'), '.*')
}
FROM (SELECT kind, ltrim(pattern, '~*/') AS tail FROM sensitive_paths);

-- A variable is a constant, so the expression is compiled once.
SET VARIABLE path_tails = (FROM path_tails);

CREATE MACRO may_be_credential(path) AS regexp_matches(path, getvariable('path_tails')['credential']);
CREATE MACRO may_be_watched(path) AS regexp_matches(path, getvariable('path_tails')['watched']);

-- A path as the patterns write it. A relative one is the name of a symlink that was followed, whose
-- folder is not known, so it is taken to be a home.
CREATE MACRO as_pattern(path, home) AS
regexp_replace(with_tilde(path, home), '^(/root/|(/var)?/home/[^/]+/|(\.\.?/)+)|^([^/~])', '~/\4');
