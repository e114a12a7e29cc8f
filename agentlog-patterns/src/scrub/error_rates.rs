//! Measures both kinds of error on real text from the machine that runs the test.
//!
//! The text is taken to hold no secret, so every line that changes counts as an error. The planted
//! secrets are fake, and the choice of where one belongs is model-labelled.
//! `cargo xtask test error_rates -- --nocapture` prints the rates and the errors.

use std::process::Command;

use data_encoding::{BASE32, BASE64, BASE64URL_NOPAD};
use regex::Regex;

use super::{Author, Scrubber, held};

/// Each kind of text, and the script that prints it.
const SOURCES: [(&str, &str); 4] = [
    (
        "manual pages",
        r"cd /usr/share/man && zcat man1/git*.gz man1/curl* man1/wget* man1/ssh* man1/openssl* \
          man1/gpg* man1/find* man1/tar* man5/* man8/* | sed 's/\\f[BIRP]//g; s/\\&//g; s/\\-/-/g'",
    ),
    (
        "package scripts",
        r#"cat /var/lib/dpkg/info/*.postinst /var/lib/dpkg/info/*.p*rm
           find "$NPM" -name package.json -exec sed -n '/"scripts": {/,/}/p' {} +"#,
    ),
    (
        "tools' output",
        "curl --help all; git help -a; dpkg -l; ls -l /usr/bin; npm config ls -l; ssh-keygen -?
         openssl list -digest-algorithms; openssl pkcs12 -help; ldconfig -p
         cat /var/lib/dpkg/info/git.md5sums; head -n 3000 /etc/ssl/certs/ca-certificates.crt",
    ),
    (
        "documents and code about logins",
        r#"cat "$NPM"/docs/content/*/*.md "$NPM"/lib/utils/*.js "$NPM"/node_modules/npm-profile/lib/*.js
           cd /usr/lib/python3.*/ && cat urllib/*.py http/*.py netrc.py ftplib.py smtplib.py tokenize.py"#,
    ),
];

fn printed_by(script: &str) -> String {
    let script = format!("exec 2>&1; NPM=$(dirname $(readlink -f $(which npm)))/..; {script}");
    let (mut shell, home) = (Command::new("sh"), "/nonexistent");
    shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home);
    String::from_utf8_lossy(&shell.args(["-c", &script]).current_dir("/").output().unwrap().stdout)
        .into()
}

/// Keys, tokens and passwords of several lengths and alphabets.
fn fake(number: usize) -> String {
    let bytes = *blake3::hash(&number.to_le_bytes()).as_bytes();
    match number % 4 {
        0 => hex::encode(&bytes[..16]),
        1 => format!("F{}", BASE64.encode(&bytes[..29])),
        2 => format!("F{}", BASE64URL_NOPAD.encode(&bytes[..18])),
        _ => format!("Fake-{}!7", BASE32.encode(&bytes[..5])),
    }
}

/// Prints a rate, and the first errors.
fn rate(what: &str, errors: &[String], total: usize) -> f64 {
    println!("{what}: {} of {total}", errors.len());
    errors.iter().take(40).for_each(|line| println!("    {:.150}", line.trim()));
    errors.len() as f64 / total.max(1) as f64
}

#[test]
fn few_ordinary_lines_change_and_few_secrets_slip_through() {
    let scrubber = Scrubber::new([7; 32]);
    let weak = ["postgres", "password", "secret", "changeme", "development", "admin123"];
    let values: Vec<_> = (0..40).map(fake).chain(weak.map(String::from)).collect();
    let variables: Vec<_> =
        values.iter().map(|value| ("A_TOKEN".to_owned(), value.clone())).collect();
    scrubber.learn(&held::in_environment(&variables), Author::User);
    let texts = SOURCES.map(|(what, script)| (what, printed_by(script)));
    let lines =
        || texts.iter().flat_map(|(_, text)| text.lines()).filter(|it| !it.trim().is_empty());
    assert!(lines().count() > 10_000, "this machine has too little text to measure with");

    let scrubbed = lines().map(|line| (line, scrubber.text(line)));
    let changed: Vec<_> =
        scrubbed.filter(|(line, clean)| line != clean).map(|it| it.0.into()).collect();
    let wrongly_changed = rate("ordinary lines that changed", &changed, lines().count());

    // A value that the session holds, in place of some word of a line.
    let spellings: [fn(&str) -> String; 5] = [
        str::to_owned,
        |value| BASE64.encode(format!("me:{value}").as_bytes()),
        |value| hex::encode(value),
        |value| url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        |value| shell_words::quote(&serde_json::json!(value).to_string()).into(),
    ];
    let chosen: Vec<_> = lines().step_by(20).collect();
    let missed = chosen.iter().enumerate().filter_map(|(number, line)| {
        let (value, mut words) = (&values[number / 5 % 40], line.split(' ').collect::<Vec<_>>());
        let (spelt, place) = (spellings[number % 5](value), number % words.len());
        words[place] = &spelt;
        Some(words.join(" "))
            .filter(|line| !scrubber.text(line).contains(&scrubber.marker(value.as_bytes())))
    });
    let known_missed =
        rate("known values that slipped through", &missed.collect::<Vec<_>>(), chosen.len());

    // A value that the session does not hold, where a line's author marked the place for one.
    let place = r"(?x) <(?i:[a-z_\ -]*(?:password|token|secret|api.?key))>
        | \$\{?[A-Z_]*(?:PASSWORD|TOKEN|SECRET)\b\}?
        | (?<before>=|\w:)(?i:(?:my)?(?:password|passwd|secret|token)\d?)(?<after>@|\s|$)";
    let place = Regex::new(place).unwrap();
    let marked: Vec<_> = lines().filter(|line| place.is_match(line)).collect();
    let missed = marked.iter().zip(1000..).filter_map(|(line, number)| {
        let line = place.replace(line, format!("${{before}}{}${{after}}", fake(number)));
        scrubber.text(&line).contains(&fake(number)).then(|| line.into_owned())
    });
    rate("unknown values that slipped through", &missed.collect::<Vec<_>>(), marked.len());

    assert!(wrongly_changed < 0.001 && known_missed == 0.0);
}
