//! AWS targets.

mod ministack;
mod scripted;

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sqs::config::{Credentials, SharedCredentialsProvider};

/// Dummy keys and a loopback endpoint. Nothing is read from the environment.
fn config(endpoint: &str) -> SdkConfig {
    assert!(endpoint.starts_with("http://127.0.0.1:"));
    let keys = Credentials::new("test", "test", None, None, "test");
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .credentials_provider(SharedCredentialsProvider::new(keys))
        .region(Region::new("us-east-1"))
        .endpoint_url(endpoint)
        .build()
}

fn arn(service: &str, resource: &str) -> String {
    format!("arn:aws:{service}:us-east-1:000000000000:{resource}")
}
