//! Turns `s3://BUCKET/PREFIX` and the `AWS_*` variables into a client.

use object_store::RetryConfig;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key, S3ConditionalPut};
use object_store::path::Path;
use url::Url;

use super::transport::Transport;
use crate::failure::{Failure, Result};

/// The bucket and the prefix of `BUCKET/PREFIX`.
pub fn parse_address(address: &str) -> Result<(&str, Path)> {
    let (bucket, prefix) = address.split_once('/').unwrap_or((address, ""));
    // The address is not repeated in the message, since it may hold a password.
    let prefix = Path::parse(prefix).ok().filter(|_| is_name(bucket)).ok_or(Failure::Usage(
        "a repository in S3 is s3://BUCKET/PREFIX, with no empty, `.` or `..` part, and its \
         credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            .into(),
    ))?;
    Ok((bucket, prefix))
}

/// A client that sends each request once. Nothing is sent yet.
pub fn client(bucket: &str, variables: Vec<(String, String)>) -> Result<AmazonS3> {
    (configure(variables).map_err(Failure::Failed)?)
        .with_bucket_name(bucket)
        .with_http_connector(Transport::new())
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
        .with_conditional_put(S3ConditionalPut::ETagMatch)
        // Not every server has it, and objects are deleted one at a time.
        .with_disable_bulk_delete(true)
        .build()
        .map_err(|error| Failure::of("the AWS_* variables are wrong", error))
}

/// Checks what the library would panic on. No value is repeated in a message.
fn configure(mut variables: Vec<(String, String)>) -> std::result::Result<AmazonS3Builder, String> {
    // So that AWS_ENDPOINT_URL wins over AWS_ENDPOINT, whatever the environment's order.
    variables.sort();
    let mut builder = AmazonS3Builder::new();
    for (name, value) in &variables {
        let value = value.trim();
        let key = name.to_ascii_lowercase().parse().ok();
        let Some(key) = key.filter(|_| name.starts_with("AWS_") && !value.is_empty()) else {
            continue;
        };
        match key {
            Key::Endpoint | Key::S3Endpoint if !is_endpoint(value) => {
                return Err(format!("{name} must be http(s)://HOST[:PORT], with no password"));
            }
            Key::Region | Key::DefaultRegion if !is_name(value) => {
                return Err(format!("{name} must be a region, such as us-east-1"));
            }
            _ if value.contains(char::is_control) => {
                return Err(format!("{name} holds a control character"));
            }
            _ => builder = builder.with_config(key, value),
        }
    }
    if !has_credentials(&builder) {
        return Err(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to the bucket's credentials".into()
        );
    }
    Ok(builder)
}

/// Without any, the library asks EC2's metadata address, which anywhere else ends in a timeout.
fn has_credentials(builder: &AmazonS3Builder) -> bool {
    let sources: [&[Key]; 5] = [
        &[Key::AccessKeyId, Key::SecretAccessKey],
        &[Key::WebIdentityTokenFile, Key::RoleArn],
        &[Key::ContainerCredentialsRelativeUri],
        &[Key::ContainerCredentialsFullUri, Key::ContainerAuthorizationTokenFile],
        &[Key::MetadataEndpoint],
    ];
    sources.iter().any(|keys| keys.iter().all(|key| builder.get_config_value(key).is_some()))
        || builder.get_config_value(&Key::SkipSignature).is_some_and(|value| value == "true")
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn is_endpoint(text: &str) -> bool {
    (text.starts_with("http://") || text.starts_with("https://"))
        && !text.contains(['@', '?', '#'])
        && Url::parse(text).is_ok()
        && text.parse::<ureq::http::Uri>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "key")];

    fn configured(variables: &[(&str, &str)]) -> std::result::Result<AmazonS3Builder, String> {
        configure(variables.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn credentials_must_be_named() {
        for variables in [&[][..], &KEYS[..1], &[KEYS[0], ("AWS_SECRET_ACCESS_KEY", "")]] {
            assert!(configured(variables).unwrap_err().contains("set AWS_ACCESS_KEY_ID"));
        }
        assert!(configured(&[("AWS_SKIP_SIGNATURE", "true")]).is_ok());
    }

    #[test]
    fn a_bad_value_is_named_and_not_repeated() {
        for bad in [
            ("AWS_ENDPOINT_URL", "hunter2:9000"),
            ("AWS_ENDPOINT_URL", "http://hunter2:99999"),
            ("AWS_ENDPOINT", "http://me:hunter2@host"),
            ("AWS_REGION", "hunter2 east"),
            ("AWS_SESSION_TOKEN", "hunter2\nmore"),
        ] {
            let message = configured(&[KEYS[0], KEYS[1], bad]).unwrap_err();
            assert!(message.starts_with(bad.0) && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn the_standard_name_of_the_endpoint_wins() {
        let both =
            [("AWS_ENDPOINT_URL", "http://a"), ("AWS_ENDPOINT", "http://b"), KEYS[0], KEYS[1]];
        assert_eq!(
            configured(&both).unwrap().get_config_value(&Key::Endpoint).unwrap(),
            "http://a"
        );
    }
}
