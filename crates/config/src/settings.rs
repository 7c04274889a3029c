//! Settings that belong to one kind of target.
//!
//! A value that is said to take a path is either a constant, or as a whole a path into the event,
//! such as `$.detail.customer`.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use serde::Deserialize;

use crate::Secret;

/// A payload made from parts of the event.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputTransformer {
    /// The path of each placeholder, by name.
    #[serde(default)]
    pub paths: BTreeMap<String, String>,
    /// JSON, or text in double quotes, with `<placeholders>`.
    pub template: String,
}

/// How to call a URL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    /// `POST` by default.
    pub method: Option<String>,
    /// How long a request may take: 5 by default.
    pub timeout_seconds: Option<NonZeroU16>,
    /// Requests in flight at once: 64 by default.
    pub concurrency: Option<NonZeroU16>,
    /// A value for each `*` in the URL's path. Each takes a path.
    pub path: Vec<String>,
    /// Each value takes a path.
    pub headers: BTreeMap<String, String>,
    /// Each value takes a path.
    pub query: BTreeMap<String, String>,
    /// Makes the URL an API destination.
    pub connection: Option<Connection>,
}

/// The credentials of an API destination: one way to authorise at most, and secret parameters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Connection {
    /// HTTP Basic authentication.
    pub basic: Option<BasicAuth>,
    /// A key in a header.
    pub api_key: Option<ApiKey>,
    /// OAuth's client credentials grant.
    pub oauth: Option<OAuth>,
    /// These replace the target's own headers of the same names.
    pub headers: BTreeMap<String, Secret>,
    /// These replace the target's own query parameters of the same names.
    pub query: BTreeMap<String, Secret>,
    /// Members to set in a payload that is a JSON object.
    pub body: BTreeMap<String, Secret>,
}

/// HTTP Basic authentication.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BasicAuth {
    /// It cannot hold a colon.
    pub username: Secret,
    /// The user's password.
    pub password: Secret,
}

/// A key in a header.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApiKey {
    /// The header's name.
    pub name: String,
    /// The key.
    pub value: Secret,
}

/// How to fetch a bearer token.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    /// The URL that issues tokens.
    pub endpoint: String,
    /// The client's id.
    pub client_id: Secret,
    /// The client's secret.
    pub client_secret: Secret,
    /// Sends the id and secret in the form, for servers that do not take Basic authentication.
    #[serde(default)]
    pub credentials_in_body: bool,
    /// `POST` by default.
    #[serde(default)]
    pub method: Option<String>,
    /// Headers of the token request.
    #[serde(default)]
    pub headers: BTreeMap<String, Secret>,
    /// Its query parameters.
    #[serde(default)]
    pub query: BTreeMap<String, Secret>,
    /// Its form fields, such as `scope`. `grant_type` is `client_credentials` by default.
    #[serde(default)]
    pub body: BTreeMap<String, Secret>,
}

/// How to send to an SQS queue or an SNS topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroupSettings {
    /// A FIFO queue or topic needs one. Takes a path.
    pub message_group_id: Option<String>,
}

/// How to send to a Kinesis stream.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KinesisSettings {
    /// Takes a path. The event's id by default.
    pub partition_key: Option<String>,
}

/// How to send to a CloudWatch Logs group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogsSettings {
    /// The log stream, which is made if need be: `shiwake` by default.
    pub stream: Option<String>,
}

/// How to send to a Kafka topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaSettings {
    /// The record's key. Takes a path.
    pub key: Option<String>,
    /// Properties of librdkafka's producer.
    pub properties: BTreeMap<String, Secret>,
}
