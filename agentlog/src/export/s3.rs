//! A prefix of a bucket in S3-compatible storage, set up by the usual `AWS_` variables.

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path;
use object_store::{ClientConfigKey, Error, MultipartUpload, ObjectStoreExt, RetryConfig};
use tokio::runtime::Runtime;

/// Larger files go up in parts of this size, which bounds the memory that an upload takes.
const PART_BYTES: u64 = 16 << 20;
/// The limit covers a whole request, and this is enough for one part at 256 kbit/s.
const REQUEST_TIMEOUT: &str = "10m";

pub struct Bucket {
    client: AmazonS3,
    runtime: Runtime,
    name: String,
    prefix: String,
}

impl Bucket {
    /// `location` is `BUCKET/PREFIX`. Nothing is sent yet.
    pub fn open(location: &str) -> Result<Self> {
        let (name, prefix) = location.split_once('/').unwrap_or((location, ""));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        ensure!(
            !name.is_empty() && name.chars().all(is_plain),
            "s3://{location} names no bucket; write s3://BUCKET/PREFIX"
        );
        let prefix = Path::parse(prefix).with_context(|| format!("cannot use s3://{location}"))?;
        let client = configure(AmazonS3Builder::from_env())?.with_bucket_name(name);
        let timeout = std::env::var("AWS_TIMEOUT").unwrap_or(REQUEST_TIMEOUT.into());
        let client = client.with_config(Key::Client(ClientConfigKey::Timeout), timeout).build();
        Ok(Self {
            client: client.map_err(|error| anyhow!("{error}; check the AWS_ variables"))?,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            name: name.into(),
            prefix: prefix.into(),
        })
    }

    pub fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path(name)?;
        let get = async { Ok(self.client.get(&path).await?.bytes().await?.into()) };
        self.run("read", &path, if_found(get))
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        let path = self.path(name)?;
        Ok(self.run("look for", &path, if_found(self.client.head(&path)))?.is_some())
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.path(name)?;
        self.run("remove", &path, if_found(self.client.delete(&path))).map(drop)
    }

    /// The object appears whole or not at all.
    pub fn put(&self, name: &str, file: &File) -> Result<()> {
        let (path, first) = (self.path(name)?, next_part(file)?);
        if (first.len() as u64) < PART_BYTES {
            return self.run("write", &path, self.client.put(&path, first.into())).map(drop);
        }
        let mut upload = self.run("write", &path, self.client.put_multipart(&path))?;
        self.put_parts(&path, upload.as_mut(), first, file).inspect_err(|_| {
            // The first failure is the one to report.
            let _ = self.runtime.block_on(upload.abort());
        })
    }

    fn put_parts(
        &self,
        path: &Path,
        upload: &mut dyn MultipartUpload,
        mut part: Vec<u8>,
        rest: &File,
    ) -> Result<()> {
        while !part.is_empty() {
            self.run("write", path, async { upload.put_part(part.into()).await })?;
            part = next_part(rest)?;
        }
        self.run("write", path, upload.complete()).map(drop)
    }

    /// `parse`, as `from` would escape the escapes in a partition's name again.
    fn path(&self, name: &str) -> Result<Path> {
        Ok(Path::parse(format!("{}/{name}", self.prefix))?)
    }

    fn run<T>(
        &self,
        verb: &str,
        path: &Path,
        request: impl Future<Output = Answer<T>>,
    ) -> Result<T> {
        self.runtime.block_on(request).map_err(|error| {
            let next = match error {
                Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => {
                    "check the credentials, and that they may list the bucket and get, put and \
                     delete its objects"
                }
                Error::NotFound { .. } => "check that the bucket exists",
                _ => "check AWS_ENDPOINT_URL and AWS_REGION, then run this again",
            };
            anyhow!("cannot {verb} s3://{}/{path}: {error}\n{next}", self.name)
        })
    }
}

type Answer<T> = Result<T, Error>;

async fn if_found<T>(request: impl Future<Output = Answer<T>>) -> Answer<Option<T>> {
    match request.await {
        Err(Error::NotFound { .. }) => Ok(None),
        answer => answer.map(Some),
    }
}

fn next_part(file: &File) -> Result<Vec<u8>> {
    let mut part = Vec::new();
    file.take(PART_BYTES).read_to_end(&mut part)?;
    Ok(part)
}

fn configure(builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
    const CREDENTIALS: [&[Key]; 5] = [
        &[Key::AccessKeyId, Key::SecretAccessKey],
        &[Key::WebIdentityTokenFile, Key::RoleArn],
        &[Key::ContainerCredentialsRelativeUri],
        &[Key::ContainerCredentialsFullUri, Key::ContainerAuthorizationTokenFile],
        &[Key::MetadataEndpoint],
    ];
    let value = |key: &Key| builder.get_config_value(key).filter(|value| !value.is_empty());
    // Given none, the client would ask the cloud's metadata address, and write as the machine.
    ensure!(
        CREDENTIALS.iter().any(|keys| keys.iter().all(|key| value(key).is_some())),
        "there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
         AWS_METADATA_ENDPOINT to use this machine's role"
    );
    let endpoint = value(&Key::S3Endpoint).or(value(&Key::Endpoint));
    let uri = endpoint.map(|text| text.parse::<hyper::Uri>().unwrap_or_default());
    let scheme = uri.as_ref().map_or(Some("https"), hyper::Uri::scheme_str);
    ensure!(
        matches!(scheme, Some("http" | "https")),
        "AWS_ENDPOINT_URL is not a URL; write one such as https://s3.example.com"
    );
    // The client puts these in headers and URLs, and panics at what cannot go there.
    for key in [Key::AccessKeyId, Key::Token, Key::Region] {
        let is_plain = value(&key).is_none_or(|text| text.bytes().all(|it| it.is_ascii_graphic()));
        ensure!(is_plain, "{} holds a space or a line ending", key.as_ref().to_uppercase());
    }
    let retry = RetryConfig {
        max_retries: 4,
        retry_timeout: Duration::from_secs(60),
        ..Default::default()
    };
    // A bucket with Object Lock refuses a put or a part that has no checksum.
    let checksum = value(&Key::Checksum).unwrap_or("sha256".into());
    Ok(builder
        .with_config(Key::Checksum, checksum)
        .with_allow_http(scheme == Some("http"))
        .with_disable_bulk_delete(true)
        .with_retry(retry))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(settings: &[(Key, &str)]) -> Option<String> {
        let set = |builder: AmazonS3Builder, &(key, value)| builder.with_config(key, value);
        let builder = settings.iter().fold(AmazonS3Builder::new(), set);
        configure(builder).err().map(|error| error.to_string())
    }

    #[test]
    fn no_client_is_made_that_would_look_for_credentials_by_itself() {
        let halves = [Key::AccessKeyId, Key::RoleArn, Key::ContainerCredentialsFullUri];
        for half in halves {
            assert!(refusal(&[(half, "x")]).unwrap().contains("no credentials"));
        }
        assert!(refusal(&[]).unwrap().contains("no credentials"));
        assert!(refusal(&[(Key::MetadataEndpoint, "")]).unwrap().contains("no credentials"));
        assert_eq!(refusal(&[(Key::AccessKeyId, "a"), (Key::SecretAccessKey, "b")]), None);
    }

    #[test]
    fn a_malformed_setting_is_named() {
        let with = |key, value| {
            refusal(&[(Key::AccessKeyId, "a"), (Key::SecretAccessKey, "b"), (key, value)]).unwrap()
        };
        assert!(with(Key::Endpoint, "localhost:9000").contains("AWS_ENDPOINT_URL"));
        assert!(with(Key::Endpoint, "http://a b").contains("AWS_ENDPOINT_URL"));
        assert!(with(Key::AccessKeyId, "a\r").contains("AWS_ACCESS_KEY_ID"));
    }
}
