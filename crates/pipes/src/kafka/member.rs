//! One member of a consumer group, on a thread of its own.
//!
//! librdkafka commits what we store, twice a second and when it gives a partition up. We store an
//! offset only when the [`Reader`] says that all before it is done.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{ClientContext, Offset, TopicPartitionList};
use shiwake_fanout::remote::describe_kafka_error;

use super::Topic;

const POLL: Duration = Duration::from_millis(20);
/// The most records between two calls of [`Reader::tend`].
const BURST: usize = 1024;
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
/// How often a member in trouble asks whether the topic can be reached again.
const PROBE_INTERVAL: Duration = Duration::from_secs(2);

/// The next offset to read, by partition.
pub(crate) type Offsets = BTreeMap<i32, i64>;

/// What a member does with its records.
pub(crate) trait Reader: Send + 'static {
    fn take(&mut self, record: &BorrowedMessage<'_>);

    /// Called after each run of records, and many times a second. `None` leaves the group.
    fn tend(&mut self) -> Option<Chores>;

    fn assign(&mut self, partitions: &[i32]);

    /// Lets work in flight end, if that is soon, and returns the last offsets to store.
    fn revoke(&mut self, partitions: &[i32]) -> Offsets;

    fn hear(&mut self, news: News<'_>);
}

#[derive(Default)]
pub(crate) struct Chores {
    pub(crate) store: Offsets,
    pub(crate) pause: Vec<i32>,
    pub(crate) resume: Vec<i32>,
}

pub(crate) enum News<'a> {
    Trouble(&'a str),
    Recovered,
    /// The broker no longer has the offset that was next.
    Gap(&'a str),
}

pub(crate) struct Member<R: Reader>(BaseConsumer<Context<R>>);

struct Context<R> {
    topic: String,
    /// Callbacks run inside `poll`, on the one thread, so nobody waits for this.
    reader: Arc<Mutex<R>>,
    /// What the client last complained of. A call that timed out does not say why.
    complaint: Mutex<Option<String>>,
}

impl<R: Reader> Member<R> {
    /// Makes one attempt to reach the topic. `from_end` starts a group that is new to it there.
    pub(crate) fn join(
        topic: &Topic,
        reader: Arc<Mutex<R>>,
        from_end: bool,
    ) -> Result<Self, String> {
        let context = Context { topic: topic.name.clone(), reader, complaint: Mutex::default() };
        let member = Self(topic.config.create_with_context(context).map_err(describe_kafka_error)?);
        let joined = member.partitions().and_then(|partitions| {
            if from_end {
                member.commit_ends(&partitions)?;
            }
            member.0.subscribe(&[&topic.name])
        });
        match joined {
            Ok(()) => Ok(member),
            Err(error) => {
                for _ in 0..BURST {
                    member.0.poll(Duration::ZERO);
                }
                Err(member.explain(error))
            }
        }
    }

    /// Reads until the reader says to leave, or the client fails for good.
    pub(crate) fn run(self) -> Result<(), String> {
        let (consumer, context) = (&self.0, self.0.context());
        let mut probe_at = None;
        loop {
            for count in 0..BURST {
                match consumer.poll(if count == 0 { POLL } else { Duration::ZERO }) {
                    Some(Ok(record)) => context.reader.lock().take(&record),
                    None | Some(Err(KafkaError::PartitionEOF(_))) => break,
                    Some(Err(fatal @ KafkaError::MessageConsumptionFatal(_))) => {
                        return Err(self.explain(fatal));
                    }
                    Some(Err(error)) => {
                        context.reader.lock().hear(News::Trouble(&self.explain(error)));
                        probe_at = Some(Instant::now() + PROBE_INTERVAL);
                        break;
                    }
                }
            }
            if probe_at.take_if(|at| *at <= Instant::now()).is_some() {
                match self.partitions() {
                    Ok(_) => context.reader.lock().hear(News::Recovered),
                    Err(_) => probe_at = Some(Instant::now() + PROBE_INTERVAL),
                }
            }
            // Dropping the consumer revokes its partitions, and commits.
            let Some(chores) = context.reader.lock().tend() else { return Ok(()) };
            context.store(consumer, &chores.store);
            // These fail only for a partition that is no longer ours.
            if !chores.pause.is_empty() {
                drop(consumer.pause(&context.list(&chores.pause)));
            }
            if !chores.resume.is_empty() {
                drop(consumer.resume(&context.list(&chores.resume)));
            }
        }
    }

    fn partitions(&self) -> KafkaResult<Vec<i32>> {
        let metadata = self.0.fetch_metadata(Some(&self.0.context().topic), CALL_TIMEOUT)?;
        let topics = metadata.topics().iter();
        let partitions = topics.clone().flat_map(|topic| topic.partitions());
        match topics.clone().find_map(|topic| topic.error()) {
            Some(error) => Err(KafkaError::MetadataFetch(error.into())),
            None => Ok(partitions.map(|partition| partition.id()).collect()),
        }
    }

    /// `auto.offset.reset=latest` would skip what arrives before the first commit, on each restart.
    fn commit_ends(&self, partitions: &[i32]) -> KafkaResult<()> {
        let (consumer, context) = (&self.0, self.0.context());
        let committed = consumer.committed_offsets(context.list(partitions), CALL_TIMEOUT)?;
        if committed.elements().iter().any(|it| matches!(it.offset(), Offset::Offset(_))) {
            return Ok(());
        }
        let mut ends = TopicPartitionList::new();
        for &partition in partitions {
            let (_, end) = consumer.fetch_watermarks(&context.topic, partition, CALL_TIMEOUT)?;
            ends.add_partition_offset(&context.topic, partition, Offset::Offset(end))?;
        }
        consumer.commit(&ends, CommitMode::Sync)
    }

    fn explain(&self, error: KafkaError) -> String {
        let Context { topic, complaint, .. } = &**self.0.context();
        let code = || error.rdkafka_error_code().map(|code| format!("{topic}: {code}"));
        complaint.lock().clone().or_else(code).unwrap_or_else(|| describe_kafka_error(error))
    }
}

impl<R: Reader> Context<R> {
    fn list(&self, partitions: &[i32]) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        for &partition in partitions {
            list.add_partition(&self.topic, partition);
        }
        list
    }

    /// An offset that cannot be stored belongs to a partition that has moved on without it.
    fn store(&self, consumer: &BaseConsumer<Self>, offsets: &Offsets) {
        if offsets.is_empty() {
            return;
        }
        let mut list = TopicPartitionList::new();
        for (&partition, &offset) in offsets {
            drop(list.add_partition_offset(&self.topic, partition, Offset::Offset(offset)));
        }
        drop(consumer.store_offsets(&list));
    }
}

impl<R: Reader> ClientContext for Context<R> {
    fn error(&self, error: KafkaError, reason: &str) {
        // That all brokers are down follows from a more telling error.
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            *self.complaint.lock() = Some(reason.into());
        }
    }

    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        if facility == "OFFSET" && message.contains("offset reset") {
            self.reader.lock().hear(News::Gap(message));
        }
    }
}

impl<R: Reader> ConsumerContext for Context<R> {
    fn pre_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        let numbers = |list: &TopicPartitionList| {
            Vec::from_iter(list.elements().iter().map(|element| element.partition()))
        };
        match rebalance {
            Rebalance::Assign(list) => self.reader.lock().assign(&numbers(list)),
            Rebalance::Revoke(list) => {
                let offsets = self.reader.lock().revoke(&numbers(list));
                self.store(consumer, &offsets);
            }
            Rebalance::Error(_) => {}
        }
    }

    fn post_rebalance(&self, consumer: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        // A partition stays paused through a rebalance.
        if let Rebalance::Assign(list) = rebalance {
            drop(consumer.resume(list));
        }
    }
}
