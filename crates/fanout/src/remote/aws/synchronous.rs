//! Lambda and Express state machines, for a caller that waits for the result.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_config::{Region, SdkConfig};
use aws_sdk_sfn::config::interceptors::BeforeTransmitInterceptorContextMut;
use aws_sdk_sfn::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_sfn::error::BoxError;
use aws_sdk_sfn::types::SyncExecutionStatus;
use bytes::Bytes;
use tokio::sync::OnceCell;

use super::{Arn, MIB, Sdk, failure, step_functions};
use crate::{BatchLimits, Failure, Message, Outcomes, Target};

/// The longest that an Express state machine, or one run of a pipe, can take.
const TIMEOUT: Duration = Duration::from_mins(5);

/// A client that runs something to its end.
trait Runner: Send + Sync + 'static {
    const MAX_INPUT: usize;

    fn new(config: &SdkConfig) -> Self;

    fn run(&self, arn: &str, input: String) -> impl Future<Output = Result<Bytes, Failure>> + Send;
}

struct Synchronous<R> {
    arn: String,
    service: &'static str,
    region: Region,
    sdk: Arc<Sdk>,
    runner: OnceCell<R>,
}

pub(super) fn function(arn: Arn<'_>, sdk: &Arc<Sdk>) -> Arc<dyn Target> {
    target::<aws_sdk_lambda::Client>(arn, sdk)
}

pub(super) fn state_machine(arn: Arn<'_>, sdk: &Arc<Sdk>) -> Arc<dyn Target> {
    target::<aws_sdk_sfn::Client>(arn, sdk)
}

fn target<R: Runner>(arn: Arn<'_>, sdk: &Arc<Sdk>) -> Arc<dyn Target> {
    let (region, runner) = (Region::new(arn.region.to_owned()), OnceCell::<R>::new());
    Arc::new(Synchronous {
        arn: arn.text.into(),
        service: arn.service.name(),
        region,
        sdk: sdk.clone(),
        runner,
    })
}

#[async_trait]
impl<R: Runner> Target for Synchronous<R> {
    fn limits(&self) -> BatchLimits {
        let bytes = R::MAX_INPUT;
        BatchLimits { messages: 1, bytes, message_bytes: bytes, concurrency: 16, rate: None }
    }

    async fn send(&self, batch: &[Message<'_>]) -> Outcomes {
        let connect = async || {
            let config = self.sdk.config_for(self.service, &self.region).await;
            let timeouts = config.timeout_config().map(|timeouts| timeouts.to_builder());
            let timeouts = timeouts.unwrap_or_default().operation_timeout(TIMEOUT).build();
            R::new(&config.into_builder().timeout_config(timeouts).build())
        };
        let runner = self.runner.get_or_init(connect).await;
        match super::text(&batch[0]) {
            Ok(input) => Outcomes::Each(vec![runner.run(&self.arn, input).await.map(Some)]),
            Err(failure) => Outcomes::Failed(failure),
        }
    }
}

impl Runner for aws_sdk_lambda::Client {
    const MAX_INPUT: usize = 6 * MIB;

    fn new(config: &SdkConfig) -> Self {
        Self::new(config)
    }

    async fn run(&self, arn: &str, input: String) -> Result<Bytes, Failure> {
        let call = self.invoke().function_name(arn).payload(input.into_bytes().into());
        let reply = call.send().await.map_err(failure::of_call)?;
        let output = reply.payload.unwrap_or_default().into_inner();
        match reply.function_error {
            Some(name) => Err(failure::of_run(&name, &String::from_utf8_lossy(&output))),
            None => Ok(output.into()),
        }
    }
}

impl Runner for aws_sdk_sfn::Client {
    const MAX_INPUT: usize = step_functions::MAX_INPUT;

    fn new(config: &SdkConfig) -> Self {
        Self::from_conf(aws_sdk_sfn::config::Builder::from(config).interceptor(KeepHost).build())
    }

    async fn run(&self, arn: &str, input: String) -> Result<Bytes, Failure> {
        let call = self.start_sync_execution().state_machine_arn(arn).input(input);
        let reply = call.send().await.map_err(failure::of_call)?;
        if reply.status == SyncExecutionStatus::Succeeded {
            return Ok(reply.output.unwrap_or_default().into());
        }
        let name = reply.error().unwrap_or(reply.status.as_str());
        Err(failure::of_run(name, reply.cause().unwrap_or("the execution did not succeed")))
    }
}

/// The SDK puts `sync-` before any endpoint's host. Before an IP address, or a name with no domain
/// such as `localhost`, that names nothing, so it is taken off again.
#[derive(Debug)]
struct KeepHost;

impl Intercept for KeepHost {
    fn name(&self) -> &'static str {
        "KeepHost"
    }

    fn modify_before_signing(
        &self,
        context: &mut BeforeTransmitInterceptorContextMut<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let request = context.request_mut();
        let uri: hyper::Uri = request.uri().parse()?;
        let host = uri.host().and_then(|host| host.strip_prefix("sync-"));
        if host.is_some_and(|host| !host.contains('.') || host.parse::<IpAddr>().is_ok()) {
            request.set_uri(request.uri().replacen("sync-", "", 1))?;
        }
        Ok(())
    }
}
