//! What each kind of credential file is found to hold.

use super::*;

/// `NAME=VALUE LABEL HOSTS` for each secret.
fn described(secrets: Vec<Secret>) -> Vec<String> {
    let describe = |it: Secret| {
        let label = it.label.unwrap_or("-");
        format!("{}={} {label} {}", it.name, it.value, it.hosts.join(",")).trim().to_owned()
    };
    secrets.into_iter().map(describe).collect()
}

#[test]
fn a_random_value_counts_under_an_issuers_name_or_in_a_webhook() {
    let variables = [
        ("STRIPE_SK", "FAKE1q2w3e4r5t6y7u8i"),
        ("GITHUB_SHA", "0a1b2c3d4e5f60718293"),
        ("ALERT_WEBHOOK_URL", "https://chat.example/hooks/FAKE9o8i7u6y5t4r3e2w"),
        ("SENTRY_DSN", "https://FAKE0a1b2c3d4e5f@errors.example/7"),
        ("DOCS_URL", "https://docs.example/0a1b2c3d4e5f60718293"),
    ];
    let found = in_environment(&variables.map(|(name, value)| (name.into(), value.into())));
    let expected = [
        "SENTRY_DSN=FAKE0a1b2c3d4e5f password errors.example",
        "STRIPE_SK=FAKE1q2w3e4r5t6y7u8i Stripe key stripe.com",
        "ALERT_WEBHOOK_URL=FAKE9o8i7u6y5t4r3e2w - chat.example",
    ];
    assert_eq!(described(found), expected);
}

#[test]
fn each_format_gives_its_values_and_their_hosts() {
    let cases: &[(&str, &str, &[&str])] = &[
        (
            ".netrc",
            "machine a.example\n  login me password FAKEpw1\ndefault login x password \"two words\"",
            &["password=FAKEpw1 - a.example", "password=two words -"],
        ),
        (".pgpass", "db.example:5432:*:me:FAKE\\:pw\n", &["me=FAKE:pw - db.example"]),
        (
            ".git-credentials",
            "https://me:FAKE%40pw@git.example\n",
            &["=FAKE%40pw password git.example"],
        ),
        (
            ".npmrc",
            "fund=false\n//pkg.example/npm/:_authToken=FAKE1\n//b.example/:_authToken=${T}",
            &["//pkg.example/npm/:_authToken=FAKE1 - pkg.example"],
        ),
        (
            "credentials",
            "[default]\r\naws_access_key_id = AKIAFAKEFAKEFAKEFAKE\r\naws_secret_access_key = FAKE/1\r\n",
            &["aws_secret_access_key=FAKE/1 AWS keys amazonaws.com,aws.amazon.com"],
        ),
        (
            "hosts.yml",
            "git.example:\n    users:\n        me:\n            oauth_token: FAKE1\n    user: me\n",
            &["oauth_token=FAKE1 - git.example"],
        ),
        (
            "config",
            "clusters:\n- cluster:\n    server: https://k.example:6443\nusers:\n- user:\n    token: FAKE1",
            &["token=FAKE1 - k.example"],
        ),
        (
            "config.json",
            r#"{"auths": {"r.example:5000": {"auth": "bWU6RkFLRXB3MTIz"}}, "credsStore": "pass"}"#,
            &["auth=bWU6RkFLRXB3MTIz - r.example"],
        ),
        (
            ".env",
            "PORT=80\nDB_HOST=db.example\nexport DB_PASSWORD='a b;1' # live\nAPI_KEY=your-key-here\n\
             NEXT_PUBLIC_KEY=FAKE1\nCACHE_URL=redis://:FAKE2@c.example/0\nPAY=FAKE0FAKE0FAKE0FAKE0",
            &[
                "DB_PASSWORD=a b;1 - db.example",
                "CACHE_URL=FAKE2 password c.example",
                "PAY=FAKE0FAKE0FAKE0FAKE0 -",
            ],
        ),
        ("terraform.tfvars", "region = \"x\"\ndb_password = \"FAKE1\"\n", &["db_password=FAKE1 -"]),
        (".vault-token", "FAKE0FAKE0FAKE0FAKE0\n", &["=FAKE0FAKE0FAKE0FAKE0 -"]),
        (".npmrc", "save-exact=true\nalways-auth=true\n", &[]),
        ("ca.pem", "# A root\n-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n", &[]),
        (".env", "", &[]),
    ];
    for (name, text, expected) in cases {
        assert_eq!(described(in_file(name, text).expect(text)), *expected, "{name}");
    }
}

#[test]
fn an_unknown_format_is_not_said_to_hold_nothing() {
    for text in ["some words", "root:$6$a$b:1::\n", "-----BEGIN RSA PRIVATE KEY-----\nab\n"] {
        assert!(in_file("credentials", text).is_none(), "{text}");
    }
}

#[test]
fn an_environment_gives_only_what_is_secret() {
    let token = format!("ghp_{}", "FAKE0".repeat(7));
    let variables = [
        ("ANY", token.as_str()),
        ("PGHOST", "db.example"),
        ("PGPASSWORD", "FAKE1"),
        ("SECRET_KEY_BASE", "FAKE0FAKE0FAKE0FAKE0"),
        ("GPG_KEY", "A035C8C19219BA821ECEA86B64E628F8D684696D"),
        ("GITHUB_SHA", "a035c8c19219ba821ecea86b64e628f8d684696d"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/srv/key.json"),
        ("SSH_AUTH_SOCK", "/run/a"),
        ("MAX_TOKEN", "4096"),
    ];
    let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let expected = [
        &format!("ANY={token} GitHub token ghcr.io,github.com,githubusercontent.com"),
        "PGPASSWORD=FAKE1 - db.example",
        "SECRET_KEY_BASE=FAKE0FAKE0FAKE0FAKE0 -",
    ];
    assert_eq!(described(in_environment(&variables)), expected);
}

#[test]
fn a_file_is_known_by_a_real_secret_and_not_by_talk_of_one() {
    let (heading, body) = ("-----BEGIN PRIVATE KEY-----", "FAKE".repeat(16));
    for text in [
        "db_password = \"FAKEq7Zp2\"\n",
        "export API_TOKEN=FAKEq7Zp2\n",
        "db:\n  password: FAKEq7Zp2\n",
        "psql postgres://me:FAKEq7Zp2@db.example/x",
        &format!("{heading}\r\n{body}"),
        &format!(r#"{{"key": "{heading}\n{body}"}}"#),
    ] {
        assert!(is_plainly_in(text.as_bytes()), "{text}");
    }
    for text in [
        "login(password=\"password123\", token=token_v2)",
        "token = self.tokens[0]\nsecret = sha256_digest\npassword: ${DB_PASSWORD}\n",
        "postgres://postgres:postgres@localhost/x API_KEY=your-api-key-here-1",
        &format!("starts_with(\"{heading}\") // {body}"),
    ] {
        assert!(!is_plainly_in(text.as_bytes()), "{text}");
    }
}
