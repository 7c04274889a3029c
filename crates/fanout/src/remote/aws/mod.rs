//! AWS's services, through its SDK.
//!
//! Each [`Api`] says how a message becomes an entry, and how entries are sent. What they share is
//! here: an entry that would make the service refuse the whole call fails alone, before the call.

mod bus;
pub(super) mod failure;
mod firehose;
mod kinesis;
mod lambda;
mod logs;
mod messaging;
mod sdk;
mod sns;
mod sqs;
mod step_functions;
mod synchronous;

use std::sync::Arc;

use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use shiwake_config::Options;
use tokio::sync::OnceCell;

use super::{Arn, Service, SettingsError};
use crate::{BatchLimits, Failure, Message, Outcomes, Target};
pub(super) use sdk::Sdk;

const MIB: usize = 1 << 20;

/// What came of each entry of a call, in order.
type Verdicts = Vec<Result<(), Failure>>;

/// One service's way to take messages.
trait Api: Send + Sync + 'static {
    type Client: Send + Sync;
    type Entry: Send;

    fn client(config: &SdkConfig) -> Self::Client;

    fn limits(&self) -> BatchLimits;

    /// The bytes that the service counts for `message`, besides its payload.
    fn overhead(_message: &Message<'_>) -> usize {
        0
    }

    /// `position` is the entry's place in the call.
    fn entry(&self, position: usize, message: &Message<'_>) -> Result<Self::Entry, Failure>;

    /// Sends `entries`, of which there is at least one.
    fn call(
        &self,
        client: &Self::Client,
        entries: Vec<Self::Entry>,
    ) -> impl Future<Output = Result<Verdicts, Failure>> + Send;
}

struct Aws<A: Api> {
    api: A,
    sdk: Arc<Sdk>,
    service: &'static str,
    region: Region,
    client: OnceCell<A::Client>,
}

pub(super) fn connect(
    arn: Arn<'_>,
    options: &Options,
    sdk: &Arc<Sdk>,
) -> Result<Arc<dyn Target>, SettingsError> {
    fn target(api: impl Api, arn: Arn<'_>, sdk: &Arc<Sdk>) -> Arc<dyn Target> {
        let region = Region::new(arn.region.to_owned());
        Arc::new(Aws {
            api,
            sdk: sdk.clone(),
            service: arn.service.name(),
            region,
            client: OnceCell::new(),
        })
    }
    Ok(match arn.service {
        Service::Lambda if options.wants_reply => synchronous::function(arn, sdk),
        Service::StepFunctions if options.wants_reply => synchronous::state_machine(arn, sdk),
        Service::Lambda => target(lambda::Function::new(arn), arn, sdk),
        Service::Sqs => target(sqs::Queue::new(arn), arn, sdk),
        Service::Sns => target(sns::Topic::new(arn), arn, sdk),
        Service::StepFunctions => target(step_functions::StateMachine::new(arn), arn, sdk),
        Service::Kinesis => target(kinesis::Stream::new(arn), arn, sdk),
        Service::Firehose => target(firehose::Stream::new(arn), arn, sdk),
        Service::Logs => target(logs::Group::new(arn, options.logs.as_ref())?, arn, sdk),
        Service::Bus => target(bus::Bus::new(arn), arn, sdk),
    })
}

#[async_trait]
impl<A: Api> Target for Aws<A> {
    fn limits(&self) -> BatchLimits {
        self.api.limits()
    }

    fn size(&self, message: &Message<'_>) -> usize {
        message.payload().len() + A::overhead(message)
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let mut entries = Vec::with_capacity(batch.len());
        let mut checks = Vec::with_capacity(batch.len());
        for message in batch {
            checks.push(self.api.entry(entries.len(), message).map(|entry| entries.push(entry)));
        }
        let mut answer = Ok(Vec::new());
        if !entries.is_empty() {
            let connect =
                async || A::client(&self.sdk.config_for(self.service, &self.region).await);
            answer = self.api.call(self.client.get_or_init(connect).await, entries).await;
        }
        let mut verdicts = answer.map(Vec::into_iter);
        let mut next = |()| match &mut verdicts {
            Ok(verdicts) => verdicts.next().unwrap_or_else(|| Err(failure::unanswered())),
            Err(failure) => Err(failure.clone()),
        };
        let outcomes = checks.into_iter().map(|check| check.and_then(&mut next).map(|()| None));
        Outcomes::Each(outcomes.collect())
    }
}

/// The payload, for a service that takes text.
fn text(message: &Message<'_>) -> Result<String, Failure> {
    String::from_utf8(message.payload().into()).map_err(failure::invalid)
}
