//! Checking a pipe, and running it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use shiwake_bus::{Resources, Router};
use shiwake_config::Options;
use shiwake_fanout::Destination;
use shiwake_fanout::remote::{Address, Service};
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::checkpoints::Checkpoints;
use crate::filter::Filter;
use crate::flow::Flow;
use crate::letters::Redrive;
use crate::meter::{Meter, Side, WHOLE};
use crate::policy::Policy;
use crate::source::{Plan, Setup, Source};
use crate::stage::{Role, Stage};
use crate::{SettingsError, pump};

const MAX_NAME: usize = 64;
/// Lanes tend to end together, and the source need not be asked for each.
const PAUSE_AFTER_LANE: Duration = Duration::from_millis(100);

/// Gives the destination for an ARN or label, the address that it stands for, and options. An error
/// says why there is none.
pub type Connect<'a> = &'a dyn Fn(&str, &str, &Options) -> Result<Arc<Destination>, String>;

/// A pipe that has been checked and compiled. It is cheap to clone.
#[derive(Clone)]
pub struct Pipe {
    flow: Arc<Flow>,
    plan: Arc<Plan>,
}

/// A pipe at work. Dropping it abandons the batches in flight, which a later start repeats.
pub struct Running {
    task: JoinHandle<()>,
    stop: CancellationToken,
    has_tried: CancellationToken,
    has_stopped: CancellationToken,
}

impl Pipe {
    /// Checks every setting. It makes no connection.
    ///
    /// # Errors
    ///
    /// The first setting that is wrong, or that does not fit the source or the target.
    pub fn new(settings: &shiwake_config::Pipe, router: &Router) -> Result<Self, SettingsError> {
        Self::connected_by(settings, router, &|_, to, options| {
            let destination =
                router.destination(to, options, Some(&settings.name), router.remotes());
            destination.map_err(|cause| cause.to_string())
        })
    }

    /// As [`new`](Self::new), for a pipe that may not call every address.
    ///
    /// # Errors
    ///
    /// Those of `new`, and of `connect`.
    pub fn connected_by(
        settings: &shiwake_config::Pipe,
        router: &Router,
        connect: Connect<'_>,
    ) -> Result<Self, SettingsError> {
        let shiwake_config::Pipe { name, from, source, .. } = settings;
        let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        if !(1..=MAX_NAME).contains(&name.len()) || !name.bytes().all(is_legal) {
            let cause = format_args!("expected 1 to {MAX_NAME} letters, digits, '.', '-' and '_'");
            return Err(SettingsError::new("name", cause));
        }
        let plan = Plan::new(settings)?;
        let kind = plan.kind();
        let stage = |key, settings, role| {
            Stage::new(settings, role, (name, kind), router, connect).map_err(|error| {
                SettingsError::new(format_args!("{key}.{}", error.key()), error.cause())
            })
        };
        let enrichment = settings.enrichment.as_ref();
        let enrichment =
            enrichment.map(|it| stage("enrichment", it, Role::Enrichment)).transpose()?;
        let target = stage("target", &settings.target, Role::Target)?;
        if plan.is_fed_by(from, &settings.target.to) {
            return Err(SettingsError::new("target.to", "it is the pipe's own source"));
        }
        let largest =
            enrichment.iter().fold(target.largest_batch, |most, it| most.min(it.largest_batch));
        let queue = source.dead_letter_queue.as_deref();
        let flow = Flow {
            policy: Policy::new(source, kind, largest)?,
            filter: Filter::new(&settings.filters, kind, router.engine())?,
            dead_letter_queue: queue.map(|arn| dead_letter_queue(arn, connect)).transpose()?,
            name: name.clone(),
            label: format!("pipe/{name}"),
            arn: format!("arn:aws:pipes:{}:{}:pipe/{name}", router.region(), router.account()),
            #[cfg(feature = "aws")]
            role_arn: settings.role_arn.clone(),
            from: from.clone(),
            router: router.clone(),
            meter: Meter::new(name),
            kind,
            enrichment,
            target,
        };
        Ok(Self { flow: flow.into(), plan: plan.into() })
    }

    /// Its counts and health, across its starts.
    pub fn meter(&self) -> &Meter {
        &self.flow.meter
    }

    /// Lets its dead letters be redriven, for as long as the result is kept.
    pub fn accept_redrives(&self) -> Redrive {
        Redrive::open(&self.flow)
    }

    /// Starts from the checkpoints that `resources` holds under its name. An earlier run of that
    /// name must have stopped.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn start(&self, resources: &Resources) -> Running {
        let flow = Arc::clone(&self.flow);
        let [stop, has_tried, has_stopped]: [CancellationToken; 3] = Default::default();
        let source = self.plan.open(Setup {
            checkpoints: Checkpoints::new(resources, &flow.name, &flow.from),
            stop: stop.clone(),
            flow: Arc::clone(&flow),
        });
        let guards = [&has_tried, &has_stopped].map(|token| token.clone().drop_guard());
        let work = supervise(flow, source, stop.clone(), has_tried.clone());
        let task = tokio::spawn(async move {
            work.await;
            drop(guards);
        });
        Running { task, stop, has_tried, has_stopped }
    }
}

fn dead_letter_queue(to: &str, connect: Connect<'_>) -> Result<Arc<Destination>, SettingsError> {
    let refuse = |cause: String| SettingsError::new("source.dead_letter_queue", cause);
    match Address::parse(to) {
        Ok(Address::Aws(arn))
            if matches!(arn.service, Service::Sqs | Service::Sns) && !arn.is_fifo() =>
        {
            connect(to, to, Options::DEFAULT).map_err(refuse)
        }
        _ => Err(refuse("expected the ARN of a standard SQS queue or SNS topic".into())),
    }
}

impl Running {
    /// Waits until the source has been reached, or has failed for the first time. If it was reached,
    /// a pipe that starts at the latest record gets all that are written from now on.
    pub async fn started(&self) {
        self.has_tried.cancelled().await;
    }

    /// Stops reading, and waits until the batches in flight are done and acknowledged.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.has_stopped.cancelled().await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.cancel();
        self.task.abort();
    }
}

/// Keeps a pump running for each lane that the source has open.
async fn supervise(
    flow: Arc<Flow>,
    mut source: Box<dyn Source>,
    stop: CancellationToken,
    has_tried: CancellationToken,
) {
    let (mut pumps, mut names, mut failures) = (JoinSet::new(), HashMap::new(), 0);
    loop {
        let busy = names.values().map(String::as_str).collect();
        let Some(opened) = stop.run_until_cancelled(source.open(&busy)).await else { break };
        match &opened {
            Ok(_) if failures == 0 => {}
            Ok(_) => flow.meter.recover(WHOLE, Side::Source),
            Err(failure) => flow.meter.complain(WHOLE, Side::Source, failure),
        }
        has_tried.cancel();
        match opened {
            Ok(lanes) => {
                failures = 0;
                for (lane, feed) in lanes {
                    let name = lane.name.clone();
                    names.insert(pumps.spawn(pump::run(Arc::clone(&flow), lane, feed)).id(), name);
                }
            }
            Err(failure) => {
                failures += 1;
                flow.back_off(failures, &failure, &stop).await;
                continue;
            }
        }
        let mut ended = tokio::select! {
            () = stop.cancelled() => break,
            () = source.changed() => continue,
            Some(ended) = pumps.join_next_with_id() => Some(ended),
        };
        tokio::time::sleep(PAUSE_AFTER_LANE).await;
        while let Some(pump) = ended {
            names.remove(&pump.map_or_else(|panicked| panicked.id(), |(id, ())| id));
            ended = pumps.try_join_next_with_id();
        }
    }
    while pumps.join_next().await.is_some() {}
    source.close().await;
    flow.meter.forget(WHOLE);
}
