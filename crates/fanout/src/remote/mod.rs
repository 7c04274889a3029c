//! Targets across a network: HTTP, AWS's services and Kafka.
//!
//! A configured target falls into two parts. [`compile`] checks it, and gives what belongs to its
//! slot: the transform, and the parameters that are read from each event. [`Remotes::connect`] gives
//! the [`Target`], which all slots with one [`destination_key`] share.

mod address;
mod arn;
#[cfg(feature = "aws")]
mod aws;
mod endpoints;
mod error;
mod http;
#[cfg(feature = "kafka")]
mod kafka;
mod recipe;

use std::hash::Hash;
use std::sync::Arc;

use shiwake_config::Options;

use crate::Target;
pub use address::Address;
pub use arn::{Arn, Service, aws_services};
#[cfg(feature = "aws")]
pub use aws::failure::of_call as judge_aws_error;
pub use endpoints::AwsEndpoints;
pub use error::SettingsError;
#[cfg(feature = "kafka")]
pub use kafka::{blank_config as kafka_config, describe as describe_kafka_error};
pub use recipe::{MAX_GROUP_ID, compile, is_group_id, transform};

/// Makes targets, and holds what they share: connection pools and AWS's credentials.
#[derive(Clone, Debug, Default)]
pub struct Remotes {
    http: Arc<http::Network>,
    #[cfg(feature = "aws")]
    aws: Arc<aws::Sdk>,
}

impl Remotes {
    /// Lets HTTP targets use only HTTPS, to public addresses and through no proxy. This is for
    /// targets that someone other than the operator has set.
    pub fn public_only(mut self) -> Self {
        self.http = Arc::new(http::Network::public_only());
        self
    }

    /// Calls AWS with `config` in place of the environment's. Each target still uses the region of
    /// its ARN, and the SDK's own retries stay off.
    #[cfg(feature = "aws")]
    pub fn aws_config(mut self, config: aws_config::SdkConfig) -> Self {
        self.aws = Arc::new(aws::Sdk::with_config(config));
        self
    }

    /// Calls these URLs in place of AWS's, whatever the environment says.
    #[cfg_attr(not(feature = "aws"), expect(unused_variables, reason = "there is no AWS client"))]
    pub fn aws_endpoints(self, endpoints: &AwsEndpoints) -> Self {
        Self {
            #[cfg(feature = "aws")]
            aws: Arc::new(aws::Sdk::with_endpoints(endpoints.clone())),
            ..self
        }
    }

    /// The configuration for a client of `service`, as ARNs name it. The SDK's own retries are off.
    #[cfg(feature = "aws")]
    pub async fn aws_config_for(&self, service: &str, region: &str) -> aws_config::SdkConfig {
        self.aws.config_for(service, &aws_config::Region::new(region.to_owned())).await
    }

    /// Whether [`public_only`](Self::public_only) holds.
    pub fn is_public_only(&self) -> bool {
        self.http.public_only
    }

    /// The target at `to`: an ARN, or an `http`, `https` or `kafka` URL. It connects on its first
    /// send, so this needs no async runtime.
    ///
    /// # Errors
    ///
    /// A bad address or setting, or a kind of target that this build leaves out.
    pub fn connect(&self, to: &str, options: &Options) -> Result<Arc<dyn Target>, SettingsError> {
        match Address::parse(to)? {
            Address::Http(url) => http::connect(url, options, &self.http),
            #[cfg(feature = "aws")]
            Address::Aws(arn) => aws::connect(arn, options, &self.aws),
            #[cfg(not(feature = "aws"))]
            Address::Aws(_) => Err(SettingsError::left_out("AWS", "aws")),
            #[cfg(feature = "kafka")]
            Address::Kafka { brokers, topic } => {
                kafka::connect(brokers, topic, options.kafka.as_ref())
            }
            #[cfg(not(feature = "kafka"))]
            Address::Kafka { .. } => Err(SettingsError::left_out("Kafka", "kafka")),
            _ => Err(SettingsError::new("to", "expected an ARN, or an http(s) or kafka URL")),
        }
    }
}

/// All that [`Remotes::connect`] reads. Slots with equal keys can share one target.
pub fn destination_key<'a>(to: &'a str, options: &'a Options) -> impl Hash + Eq + use<'a> {
    let http = options.http.as_ref();
    (
        to,
        http.and_then(|http| http.method.as_deref()),
        http.and_then(|http| http.timeout_seconds),
        http.and_then(|http| http.concurrency),
        http.and_then(|http| http.connection.as_ref()),
        options.kafka.as_ref().map(|kafka| &kafka.properties).filter(|set| !set.is_empty()),
        options.logs.as_ref().and_then(|logs| logs.stream.as_deref()),
        options.wants_reply,
    )
}

/// `to` as it may be shown. Of a URL, the user, path and query may be secrets, and are left out.
pub fn label(to: &str) -> String {
    match (Address::parse(to), to.split_once("://")) {
        (Ok(Address::Kafka { .. }), _) | (_, None) => to.to_owned(),
        (Ok(Address::Http(url)), _) if let Ok(url) = http::parse_url("to", url) => {
            url.origin().ascii_serialization()
        }
        (_, Some((scheme, _))) => format!("{scheme}://…"),
    }
}

/// Checks that `arn` can take dead letters: only a standard SQS queue can.
pub fn check_dead_letter_queue(arn: &str) -> Result<(), SettingsError> {
    match Arn::parse(arn) {
        Ok(arn) if arn.service == Service::Sqs && !arn.is_fifo() => Ok(()),
        _ => {
            Err(SettingsError::new("dead_letter_queue", "expected the ARN of a standard SQS queue"))
        }
    }
}
