//! The flags of `route --from`.

use std::path::PathBuf;

use super::assignment;

#[derive(clap::Args)]
#[command(next_help_heading = "Kafka")]
#[group(skip)]
pub(crate) struct TopicArgs {
    /// Keep reading the events of kafka://BROKERS/TOPIC, on one thread unless --threads is given
    #[arg(long, value_name = "URL", requires = "group")]
    #[arg(conflicts_with_all = ["events", "format", "each", "dry_run"])]
    pub(crate) from: Option<String>,

    /// The consumer group. Processes with the same one share the topic's partitions
    #[arg(long, value_name = "NAME", requires = "from")]
    pub(crate) group: Option<String>,

    /// A property of librdkafka's consumer, such as security.protocol=ssl; may be repeated
    #[arg(short = 'X', long = "kafka", value_name = "NAME=VALUE", value_parser = assignment, requires = "from")]
    pub(crate) properties: Vec<(String, String)>,

    /// A file of such properties, one a line, which keeps passwords out of the list of processes
    #[arg(long, value_name = "FILE", requires = "from")]
    pub(crate) kafka_config: Option<PathBuf>,
}
