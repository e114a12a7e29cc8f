//! Asks for a token, and accepts only the answer to that very question.

use agentlog_ledger::store::Stamp;
use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use der::Encode;
use der::asn1::{Int, OctetString};
use sha2::{Digest, Sha256};
use x509_cert::spki::AlgorithmIdentifier;
use x509_tsp::{MessageImprint, TimeStampReq, TspVersion};

use super::token::{SHA_256, Token};

pub struct Request<'a> {
    anchor: &'a str,
    nonce: Int,
}

impl<'a> Request<'a> {
    pub fn new(anchor: &'a str) -> Result<Self> {
        // The first byte keeps the number positive, and its encoding the shortest.
        let nonce = Int::new(&[&[1][..], &agentlog_ledger::random::<8>()].concat())?;
        Ok(Self { anchor, nonce })
    }

    pub fn to_der(&self) -> der::Result<Vec<u8>> {
        let request = TimeStampReq {
            version: TspVersion::V1,
            message_imprint: MessageImprint {
                hash_algorithm: AlgorithmIdentifier { oid: SHA_256, parameters: None },
                hashed_message: OctetString::new(Sha256::digest(self.anchor).to_vec())?,
            },
            req_policy: None,
            nonce: Some(self.nonce.clone()),
            cert_req: true,
            extensions: None,
        };
        request.to_der()
    }

    /// Whether the signer deserves trust is for `verify` to say.
    pub fn accept(self, response: &[u8]) -> Result<Stamp> {
        let token = Token::parse(response)?;
        token.ensure_about(self.anchor)?;
        ensure!(token.nonce == Some(self.nonce), "the token answers another request");
        Ok(Stamp { anchor: self.anchor.into(), response: BASE64_STANDARD.encode(response) })
    }
}
