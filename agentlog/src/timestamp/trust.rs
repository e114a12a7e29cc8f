//! Decides whether a token was signed by an authority that the user's certificates vouch for.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use agentlog_ledger::store::{Attestation, Authority, Stamp, layout};
use agentlog_ledger::text;
use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use der::asn1::ObjectIdentifier;
use der::{Decode, Encode};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, UnixTime};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage, anchor_from_trusted_cert};
use x509_cert::Certificate;
use x509_cert::ext::pkix::ExtendedKeyUsage;

use super::token::Token;

const TIME_STAMPING: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.3.8");
const MAX_FILE_BYTES: u64 = 4 << 20;

/// An authority's own certificate, or one that issued it.
pub struct Certificates(Vec<CertificateDer<'static>>);

impl Certificates {
    /// Each file is PEM, with any number of certificates, or DER with one.
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let read = |file: &PathBuf| {
            let mut bytes = Vec::new();
            layout::open_named(file)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            let text = text::from_saved(&bytes);
            let mut all: Vec<_> =
                CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect();
            all.push(bytes.into());
            all.retain(|it| Certificate::from_der(it).is_ok());
            ensure!(!all.is_empty(), "it holds no certificate, in PEM or in DER");
            Ok(all)
        };
        let read = |file| read(file).with_context(|| format!("cannot read {}", file.display()));
        Ok(Self(files.iter().map(read).collect::<Result<Vec<_>>>()?.concat()))
    }

    /// Certificates count as they stood at the token's time. Revocation is not checked.
    fn vouch_for(
        &self,
        signer: &CertificateDer,
        others: &[CertificateDer],
        token: &Token,
    ) -> Result<String> {
        let fields = Certificate::from_der(signer)?.tbs_certificate;
        let (name, time) =
            (fields.subject.to_string(), Duration::from_secs(token.time.as_second().try_into()?));
        let usage = fields.get::<ExtendedKeyUsage>()?;
        ensure!(
            usage.is_some_and(|(_, usage)| usage.0.contains(&TIME_STAMPING)),
            "the certificate of {name} is not for timestamps"
        );
        let [from, until] = [fields.validity.not_before, fields.validity.not_after];
        ensure!(
            (from.to_unix_duration()..=until.to_unix_duration()).contains(&time),
            "the certificate of {name} was not valid at {}",
            token.time
        );
        if !self.0.contains(signer) {
            let roots: Vec<_> = self.0.iter().flat_map(anchor_from_trusted_cert).collect();
            let usage = KeyUsage::required_if_present(TIME_STAMPING.as_bytes());
            let time = UnixTime::since_unix_epoch(time);
            EndEntityCert::try_from(signer)?
                .verify_for_usage(ALL_VERIFICATION_ALGS, &roots, others, time, usage, None, None)
                .map_err(|why| {
                    anyhow!("no certificate that you gave vouches for {name} ({why})")
                })?;
        }
        Ok(name)
    }
}

impl Authority for Certificates {
    fn check(&self, stamp: &Stamp) -> Result<Attestation> {
        let response = BASE64_STANDARD.decode(&stamp.response).context("the token is malformed")?;
        let token = Token::parse(&response)?;
        token.ensure_about(&stamp.anchor)?;
        let carried = token.certificates.iter().map(|it| it.to_der().map(CertificateDer::from));
        let known = [self.0.clone(), carried.collect::<Result<_, _>>()?].concat();
        let has_signed = |certificate: &&CertificateDer| {
            EndEntityCert::try_from(*certificate).is_ok_and(|key| {
                let verifies =
                    |it: &_| key.verify_signature(*it, &token.signed, &token.signature).is_ok();
                ALL_VERIFICATION_ALGS.iter().any(verifies)
            })
        };
        let signer = known.iter().find(has_signed).context("the token's signature is wrong")?;
        Ok(Attestation { time: token.time, authority: self.vouch_for(signer, &known, &token)? })
    }
}
