//! Where records come from.

#[cfg(feature = "aws")]
mod dynamodb;
mod file;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "aws")]
mod kinesis;
mod plan;
#[cfg(feature = "aws")]
mod shards;
#[cfg(feature = "aws")]
mod sqs;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use shiwake_fanout::{Failure, async_trait};
use tokio_util::sync::CancellationToken;

use crate::checkpoints::Checkpoints;
use crate::flow::Flow;
use crate::record::Record;
pub(crate) use plan::{Kind, Plan, Start};

/// The most that a read waits for records.
pub(crate) const LONGEST_READ: Duration = Duration::from_secs(2);

/// A queue, stream, topic or file. It says which of its lanes can be read.
#[async_trait]
pub(crate) trait Source: Send {
    /// The lanes to start on now, besides those that are `busy`. It is asked again when one of them
    /// has ended, and after a failure.
    async fn open(&mut self, busy: &HashSet<&str>) -> Result<Vec<(Lane, Box<dyn Feed>)>, Failure>;

    /// Waits until it is worth asking again in any case.
    async fn changed(&mut self) {
        std::future::pending().await
    }

    /// Called when all lanes have stopped.
    async fn close(&mut self) {}
}

/// The records of one lane.
#[async_trait]
pub(crate) trait Feed: Send {
    /// The next records, or none if none came within about `patience`. `None` is the end. A queue
    /// returns no more than are `wanted`.
    async fn read(
        &mut self,
        wanted: usize,
        patience: Duration,
    ) -> Result<Option<Vec<Record>>, Failure>;

    /// Marks records as done, by their positions. In an ordered lane the last stands for all.
    async fn acknowledge(&mut self, positions: &[String]) -> Result<(), Failure>;

    /// Called once the end has been read, and all before it is acknowledged.
    async fn finish(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}

/// A shard, a partition, a file, or one poller of a queue.
pub(crate) struct Lane {
    pub(crate) name: String,
    pub(crate) stop: CancellationToken,
    /// How long the source keeps a record, if that is known.
    pub(crate) retention: Option<Duration>,
}

/// What a source is given for one run of its pipe.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) flow: Arc<Flow>,
    pub(crate) checkpoints: Checkpoints,
    pub(crate) stop: CancellationToken,
}

impl Setup {
    fn lane(&self, name: impl Into<String>) -> Lane {
        Lane { name: name.into(), stop: self.stop.child_token(), retention: None }
    }
}
