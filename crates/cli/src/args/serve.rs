//! The flags of `serve`.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::ValueEnum;
use shiwake_fanout::remote::aws_services;

use super::{DataArgs, DeploymentArgs, Dialect};

#[derive(clap::Args)]
#[command(after_help = "Environment:
  SHIWAKE_KEYS   Access keys, as ID:SECRET with commas between. With any, requests must be signed
  SHIWAKE_TOKEN  A bearer token that does in place of a signature, except for AWS's APIs
  SHIWAKE_LOG    What to log, such as warn or shiwake_server=debug [default: info]")]
pub(crate) struct ServeArgs {
    /// The address and port; any but loopback needs access keys, and port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:4010")]
    pub(crate) listen: SocketAddr,

    #[command(flatten)]
    pub(crate) data: DataArgs,

    /// Store nothing: resources and undelivered events end with the process
    #[arg(long, conflicts_with = "folder")]
    pub(crate) memory: bool,

    /// Throttle events while this much is stored [default: 16 GiB, or 256 MiB with --memory]
    #[arg(long, value_name = "SIZE")]
    pub(crate) max_data: Option<ByteSize>,

    /// `virtual` or `virtual=TIME` holds time still, until `shiwake clock advance` moves it
    #[arg(long, value_name = "CLOCK", default_value = "system", value_parser = super::clock)]
    pub(crate) clock: shiwake_fanout::Clock,

    /// Give metrics for each rule too
    #[arg(long)]
    pub(crate) metrics_by_rule: bool,

    /// The form of the log, which goes to standard error
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    pub(crate) log_format: LogFormat,

    #[command(flatten)]
    pub(crate) rules: ServedRuleArgs,

    #[command(flatten)]
    pub(crate) reach: ReachArgs,

    #[command(flatten)]
    pub(crate) access: AccessArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum LogFormat {
    /// A message, then its fields
    #[default]
    Text,
    /// One object a line
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rules")]
#[group(skip)]
pub(crate) struct ServedRuleArgs {
    /// Resources that the API cannot change, in any form that `route` reads; SIGHUP reloads them; may
    /// be repeated
    #[arg(short = 'r', long = "rules", value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,

    /// The pattern language
    #[arg(long, value_enum, default_value_t)]
    pub(crate) dialect: Dialect,

    /// Let entries have a source that starts with "aws."
    #[arg(long)]
    pub(crate) allow_aws_sources: bool,

    #[command(flatten)]
    pub(crate) deployment: DeploymentArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Targets made through the API")]
#[group(skip)]
pub(crate) struct ReachArgs {
    /// Accept targets that cannot be called, and show what they would receive at GET /captured
    #[arg(long)]
    pub(crate) capture: bool,

    /// Call this URL in place of AWS, or of one service such as sqs; may be repeated
    #[arg(long, value_name = "[SERVICE=]URL", value_parser = aws_endpoint)]
    pub(crate) aws_endpoint: Vec<(Option<String>, String)>,

    /// Call AWS itself, with this process's credentials
    #[arg(long)]
    pub(crate) allow_aws: bool,

    /// Call plain HTTP, and loopback, private and link-local addresses
    #[arg(long)]
    pub(crate) allow_private_targets: bool,
}

fn aws_endpoint(text: &str) -> Result<(Option<String>, String), String> {
    let named = text.split_once('=').filter(|(service, _)| !service.contains(':'));
    let (service, url) = named.map_or((None, text), |(service, url)| (Some(service), url));
    let known = Vec::from_iter(aws_services().chain(["dynamodb"]));
    if service.is_some_and(|service| !known.contains(&service)) {
        return Err(format!("the services are {}", known.join(", ")));
    }
    match url.split_once("://") {
        Some(("http" | "https", host)) if !host.is_empty() => {
            Ok((service.map(Into::into), url.into()))
        }
        _ => Err("expected a URL such as http://127.0.0.1:5000".into()),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
#[group(skip)]
pub(crate) struct AccessArgs {
    /// Access keys, as ID:SECRET on each line. With any, requests must be signed
    #[arg(long, value_name = "FILE")]
    pub(crate) keys: Option<PathBuf>,

    /// A name by which clients call the server, besides localhost and addresses; may be repeated
    #[arg(long, value_name = "NAME", value_parser = host_name)]
    pub(crate) allow_host: Vec<String>,

    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub(crate) tls_cert: Option<PathBuf>,

    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(crate) tls_key: Option<PathBuf>,

    /// Throttle connections past this many
    #[arg(long, value_name = "N", default_value = "1024")]
    pub(crate) max_connections: NonZeroU16,

    /// The seconds that a request's head may take to arrive, and then its body
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    pub(crate) request_timeout: NonZeroU16,
}

fn host_name(text: &str) -> Result<String, &'static str> {
    let is_name = !text.is_empty() && !text.contains([':', '/', '*']);
    is_name.then(|| text.into()).ok_or("expected a name such as events.example.com, with no port")
}
