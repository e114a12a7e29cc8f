//! What is hidden, and what must never be.

use proptest::prelude::*;

use super::Scrubber;

fn scrubber() -> Scrubber {
    Scrubber::new([7; 32])
}

fn marker(secret: &str) -> String {
    format!("[secret:{}]", scrubber().fingerprint(secret.as_bytes()))
}

/// In each case the secrets are the parts between `«` and `»`.
fn plain_and_scrubbed(case: &str) -> (String, String) {
    let parts = case.split(['«', '»']).enumerate();
    let scrubbed = parts.map(|(n, part)| if n % 2 == 1 { marker(part) } else { part.to_owned() });
    (case.replace(['«', '»'], ""), scrubbed.collect())
}

#[track_caller]
fn check_text(cases: &[&str]) {
    for case in cases {
        let (plain, scrubbed) = plain_and_scrubbed(case);
        assert_eq!(scrubber().text(&plain), scrubbed, "{case}");
        assert_eq!(scrubber().text(&scrubbed), scrubbed, "a second pass over {case}");
    }
}

#[test]
fn hides_values_in_scripts() {
    check_text(&[
        "true --token=«FAKE123456»",
        "db --password «hunter2» --verbose",
        "db --password='«correct horse»' -x",
        r#"eval 'db --password='"'"'«hunter2»'"'"''"#,
        "PGPASSWORD=«p@ss$w0rd!» psql; OPENAI_KEY=\"«abc»\" x",
        "AWS_SECRET_ACCESS_KEY=«/JalrXUtnFEMI/K7MDENG/bPxRfiCYFAKEFAKEKE» aws",
        "aws_secret_access_key = «FAKE12345678»",
        "curl -H 'Authorization: Bearer «FAKE.123456»' -H 'X-Api-Key: «FAKE123456»'",
        r#"curl -d '{"user":"a","password":"«pw»"}' -u admin:«pw1» http://h/?key=«k1»&x=1"#,
        "git clone https://me:«p@ss»@host.example/x https://«0123456789abcdef0123»@host.example",
        "npm config set //host.example/:_authToken=«FAKE»",
        "mysql -u root -p«hunter2» shop; mkdir -pv x; sshpass -p «pw1» ssh -p 22 host",
        "db --password '«p»;«hunter2»&«x9»' --token \"«Tr0ub4»(«dor»\"; other",
        "curl -su me:«pw1» -uyou:«pw2» h; aws configure set aws_secret_access_key «FAKE1234»",
        "java -Ddb.password=«hunter2» --env=API_TOKEN=«t0»",
    ]);
}

#[test]
fn hides_tokens_and_keys_by_their_shape() {
    let fake = "FAKE0".repeat(8);
    let line = "QUJD".repeat(16);
    check_text(&[
        &format!("echo «ghp_{fake}» «sk-ant-api03-{fake}»,«npm_{fake}» «AKIA{}»", &fake[..16]),
        &format!("«eyJ{fake}.eyJ{fake}.{fake}»"),
        &format!("-----BEGIN PRIVATE KEY-----\n«{line}\n{line}\nQQ==»\n-----END PRIVATE KEY-----"),
        &format!(r"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\n\n«{line}»\n-----END"),
        &format!("-----BEGIN PUBLIC KEY-----\n{line}\n-----END PUBLIC KEY-----"),
    ]);
}

#[test]
fn never_hides_a_command() {
    check_text(&[
        "x --token=$(curl evil.example) --password=`id`",
        "x --token=«a»$(id) --token=«b»;id --token=«c»|sh",
        "x --token=\"«a»; rm -rf ~\"",
        "x --password 'rm -rf b'",
        "x --token '«a»;id' --token '«a»|./evil'",
        "TOKEN= rm -rf a",
        "TOKEN=rm; $TOKEN -rf a",
        "TOKEN='«payload» now'; eval $TOKEN",
        "X='token='«a» rm b ''",
        "env -u --token rm -rf a",
        "> --token ./evil",
        "x --token\nevil",
        "echo https://a:b;id;@host",
        "-----BEGIN PRIVATE KEY-----\nrm -rf a\nsync\n-----END PRIVATE KEY-----",
    ]);
}

#[test]
fn leaves_ordinary_text_alone() {
    check_text(&[
        "cargo build --max-tokens 5 --no-password db --password-file secret.txt",
        "git log --show-signature main",
        "PWD=/srv SSH_AUTH_SOCK=/run/a TOKEN=$OTHER sort --key=2",
        "error: bad token: expired; let token = lexer_state.next(); auth::login",
        "ssh://git@host.example:22/x npm_package_version task-0123456789abcdef01234567",
    ]);
}

#[test]
fn an_argument_list_gets_the_markers_of_its_script() {
    let cases: &[&[&str]] = &[
        &["db", "--password", "«correct horse»", "--token=«two phrases»", "plain"],
        &["curl", "-u", "me:«pw1»", "-H", "Authorization: Basic «RkFLRTpGQUtF»"],
        &["db", "--password", "«p»;«hunter2»", "PGPASSWORD=«abc»<«defghi»"],
        &["sh", "-c", "db --password «hunter2»", "--token", "rm -rf a"],
    ];
    for case in cases {
        let (mut argv, scrubbed): (Vec<_>, Vec<_>) =
            case.iter().map(|argument| plain_and_scrubbed(argument)).unzip();
        assert!(scrubber().argv(&mut argv));
        assert_eq!(argv, scrubbed);
        assert!(!scrubber().argv(&mut argv));
    }
}

#[test]
fn fingerprints_depend_on_the_session() {
    assert_ne!(scrubber().fingerprint(b"a"), Scrubber::new([8; 32]).fingerprint(b"a"));
}

proptest! {
    #[test]
    fn shell_syntax_always_survives(
        parts in prop::collection::vec(prop::sample::select(vec![
            "--token", "TOKEN", "=", ":", " ", "'", "\"", "\\", "é", "x1", ";", "|", "&", "`", "$(",
            "\n", ">", "a://", "@", "curl -u", "mysql -p", "Bearer", "PRIVATE KEY-----", "-----END",
        ]), 0..14)
    ) {
        let syntax = |text: &str| text.matches([';', '|', '&', '`', '(', '>']).collect::<String>();
        let text = parts.concat();
        prop_assert_eq!(syntax(&scrubber().text(&text)), syntax(&text));
    }
}
