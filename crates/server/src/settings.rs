//! What the operator decides.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use shiwake_config::Secret;
use shiwake_fanout::Clock;
use shiwake_fanout::remote::AwsEndpoints;

/// Settings for a [`Server`](crate::Server).
#[derive(Clone, Debug)]
pub struct Settings {
    /// The data folder. With none, which is the default, nothing outlasts the process.
    pub data: Option<PathBuf>,
    /// Events are throttled while this many bytes are stored: 16 GiB on disk, 256 MiB in memory.
    pub max_data: Option<u64>,
    /// The account in envelopes and ARNs.
    pub account: String,
    /// The region in envelopes and ARNs.
    pub region: String,
    /// Lets entries have a source that starts with `aws.`.
    pub allow_aws_sources: bool,
    /// The dialect of patterns.
    pub rules: shiwake_runtime::Builder,
    /// The time of events, resources, retries and schedules. Signatures go by the system's.
    pub clock: Clock,
    /// What targets made through the API may reach.
    pub reach: Reach,
    /// Counts for each rule too.
    pub metrics_by_rule: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            data: None,
            max_data: None,
            account: "000000000000".into(),
            region: "us-east-1".into(),
            allow_aws_sources: false,
            rules: Default::default(),
            clock: Clock::default(),
            reach: Reach::default(),
            metrics_by_rule: false,
        }
    }
}

/// What targets made through the API may reach. By default that is local buses, and HTTPS at public
/// addresses.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// Accepts any other target too, and keeps what it would have received.
    pub capture: bool,
    /// AWS itself.
    pub allow_aws: bool,
    /// These, in place of AWS's services. Targets in files use them too.
    pub aws_endpoints: AwsEndpoints,
    /// Plain HTTP, and loopback, private and link-local addresses.
    pub allow_private: bool,
}

/// Who may use a [`Door`](crate::Door), and how much.
#[derive(Clone, Debug)]
pub struct Access {
    /// Secret keys by access key id. With any, each request must be signed with one.
    pub keys: BTreeMap<String, Secret>,
    /// Does in place of a signature, except for AWS's APIs.
    pub token: Option<Secret>,
    /// Names by which clients may call the server, besides `localhost` and addresses.
    pub hosts: Vec<String>,
    /// Serves HTTPS in place of HTTP.
    pub tls: Option<Tls>,
    /// Connections at once.
    pub max_connections: usize,
    /// How long a request's head may take to arrive, and then its body.
    pub timeout: Duration,
}

impl Default for Access {
    fn default() -> Self {
        Self {
            keys: BTreeMap::new(),
            token: None,
            hosts: Vec::new(),
            tls: None,
            max_connections: 1024,
            timeout: Duration::from_secs(30),
        }
    }
}

/// Two PEM files.
#[derive(Clone, Debug)]
pub struct Tls {
    /// The server's certificate, then the rest of its chain.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}
