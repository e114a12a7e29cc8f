//! RFC 3161 timestamps: asking for a token, and checking one against a certificate.

mod request;
mod token;
mod trust;

pub use self::request::Request;
pub use self::trust::Certificates;
