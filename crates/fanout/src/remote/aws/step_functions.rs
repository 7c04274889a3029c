//! Step Functions: `StartExecution`, under a name that makes a second attempt harmless.

use aws_config::SdkConfig;
use aws_sdk_sfn::Client;
use aws_sdk_sfn::operation::start_execution::StartExecutionError::ExecutionAlreadyExists;

use super::{Api, Arn, Verdicts, failure};
use crate::{BatchLimits, EventId, Failure, Message};

pub(super) const MAX_INPUT: usize = 256 << 10;

pub(super) struct StateMachine {
    arn: String,
}

pub(super) struct Execution {
    name: EventId,
    input: String,
}

impl StateMachine {
    pub(super) fn new(arn: Arn<'_>) -> Self {
        Self { arn: arn.text.into() }
    }
}

impl Api for StateMachine {
    type Client = Client;
    type Entry = Execution;

    fn client(config: &SdkConfig) -> Client {
        Client::new(config)
    }

    fn limits(&self) -> BatchLimits {
        let bytes = MAX_INPUT;
        BatchLimits { messages: 1, bytes, message_bytes: bytes, concurrency: 16, rate: None }
    }

    fn entry(&self, _: usize, message: &Message<'_>) -> Result<Execution, Failure> {
        Ok(Execution { name: message.delivery_id(), input: super::text(message)? })
    }

    async fn call(
        &self,
        client: &Client,
        mut entries: Vec<Execution>,
    ) -> Result<Verdicts, Failure> {
        let Execution { name, input } = entries.remove(0);
        let call = client.start_execution().state_machine_arn(&self.arn);
        match call.name(name.to_string()).input(input).send().await {
            Err(error) if !matches!(error.as_service_error(), Some(ExecutionAlreadyExists(_))) => {
                Err(failure::of_call(error))
            }
            _ => Ok(vec![Ok(())]),
        }
    }
}
