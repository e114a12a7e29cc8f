//! Posts to a URL that may itself be a secret.

use std::io::Read;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use reqwest::blocking::Client;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;

pub const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_ANSWER: u64 = 1 << 16;

/// Returns the start of the answer. An error names neither the URL nor its host.
pub fn post(url: &str, content_type: &str, body: Vec<u8>) -> Result<Vec<u8>> {
    let client = Client::builder().timeout(TIMEOUT).redirect(Policy::none());
    let client = client.user_agent(concat!("agentlog/", env!("CARGO_PKG_VERSION"))).build();
    let sent =
        client.and_then(|it| it.post(url).header(CONTENT_TYPE, content_type).body(body).send());
    let response = sent.map_err(|error| match error.is_timeout() {
        true => anyhow!("there was no answer in {} seconds", TIMEOUT.as_secs()),
        false => anyhow!("{}", anyhow!(error.without_url()).root_cause()),
    })?;
    ensure!(response.status().is_success(), "the server answered {}", response.status());
    let mut answer = Vec::new();
    response.take(LONGEST_ANSWER).read_to_end(&mut answer)?;
    Ok(answer)
}
