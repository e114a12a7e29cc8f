//! Takes an authority's answer apart, and checks that its parts belong together.

use anyhow::{Context, Result, anyhow, bail, ensure};
use cms::cert::CertificateChoices;
use cms::signed_data::{SignedData, SignerInfo};
use der::asn1::{Int, ObjectIdentifier, OctetString};
use der::{Any, Decode, Encode, Tag, Tagged};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use sha2::{Digest, Sha256, Sha384, Sha512};
use x509_cert::Certificate;
use x509_tsp::{MessageImprint, TimeStampResp};

pub const SHA_256: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.1");
const SHA_384: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.2");
const SHA_512: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.3");
const TST_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");
const CONTENT_TYPE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.3");
const MESSAGE_DIGEST: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.4");

/// Nobody has checked its signature yet.
pub struct Token {
    imprint: MessageImprint,
    pub time: Timestamp,
    pub nonce: Option<Int>,
    /// The bytes that the authority signed, which hold the hash of all the above.
    pub signed: Vec<u8>,
    pub signature: Vec<u8>,
    pub certificates: Vec<Certificate>,
}

impl Token {
    pub fn parse(response: &[u8]) -> Result<Self> {
        let response = TimeStampResp::from_der(response)
            .map_err(|_| anyhow!("the answer is not an RFC 3161 response"))?;
        let token = (response.time_stamp_token)
            .with_context(|| format!("the authority refused ({:?})", response.status.status))?;
        let data = token.content.decode_as().context("the token is malformed")?;
        Self::of(data).map_err(|error| match error.is::<der::Error>() {
            true => error.context("the token is malformed"),
            false => error,
        })
    }

    fn of(data: SignedData) -> Result<Self> {
        let content = data.encap_content_info.econtent.context("the token is empty")?;
        let content = content.decode_as::<OctetString>()?.into_bytes();
        let [signer] = data.signer_infos.0.as_slice() else { bail!("the token needs one signer") };
        ensure!(
            attribute(signer, CONTENT_TYPE)?.decode_as() == Ok(TST_INFO),
            "what was signed is no timestamp"
        );
        ensure!(
            attribute(signer, MESSAGE_DIGEST)?.value() == digest(signer.digest_alg.oid, &content)?,
            "the token was changed after it was signed"
        );
        // The library's own type for these fields refuses a time with a fraction of a second.
        let fields = Vec::<Any>::from_der(&content)?;
        let [_version, _policy, imprint, _serial, time, optional @ ..] = &fields[..] else {
            bail!("the token lacks a field")
        };
        let time = DateTime::strptime("%Y%m%d%H%M%S%.fZ", time.value())?;
        let nonce = optional.iter().find(|it| it.tag() == Tag::Integer);
        let certificates = data.certificates.into_iter().flat_map(|it| it.0.into_vec());
        let certificates = certificates.filter_map(|it| match it {
            CertificateChoices::Certificate(certificate) => Some(certificate),
            CertificateChoices::Other(_) => None,
        });
        Ok(Self {
            imprint: imprint.decode_as()?,
            time: Offset::UTC.to_timestamp(time)?,
            nonce: nonce.map(Any::decode_as).transpose()?,
            signed: signer.signed_attrs.to_der()?,
            signature: signer.signature.as_bytes().to_vec(),
            certificates: certificates.collect(),
        })
    }

    pub fn ensure_about(&self, text: &str) -> Result<()> {
        let hash = digest(self.imprint.hash_algorithm.oid, text.as_bytes())?;
        ensure!(self.imprint.hashed_message.as_bytes() == hash, "the token is for another text");
        Ok(())
    }
}

fn attribute(signer: &SignerInfo, name: ObjectIdentifier) -> Result<&Any> {
    let mut attributes = signer.signed_attrs.iter().flat_map(|it| it.iter());
    let value = attributes.find(|it| it.oid == name).and_then(|it| it.values.get(0));
    value.with_context(|| format!("the token lacks the signed attribute {name}"))
}

fn digest(algorithm: ObjectIdentifier, bytes: &[u8]) -> Result<Vec<u8>> {
    Ok(match algorithm {
        SHA_256 => Sha256::digest(bytes).to_vec(),
        SHA_384 => Sha384::digest(bytes).to_vec(),
        SHA_512 => Sha512::digest(bytes).to_vec(),
        _ => bail!("the token uses the hash {algorithm}, and not SHA-256, SHA-384 or SHA-512"),
    })
}
