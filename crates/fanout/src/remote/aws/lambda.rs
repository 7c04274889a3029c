//! Lambda: an asynchronous `Invoke`. A function's own errors are Lambda's to retry.

use aws_config::SdkConfig;
use aws_sdk_lambda::Client;
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::InvocationType;

use super::{Api, Arn, MIB, Verdicts, failure};
use crate::{BatchLimits, Failure, Message};

pub(super) struct Function {
    arn: String,
}

impl Function {
    pub(super) fn new(arn: Arn<'_>) -> Self {
        Self { arn: arn.text.into() }
    }
}

impl Api for Function {
    type Client = Client;
    type Entry = Blob;

    fn client(config: &SdkConfig) -> Client {
        Client::new(config)
    }

    fn limits(&self) -> BatchLimits {
        BatchLimits { messages: 1, bytes: MIB, message_bytes: MIB, concurrency: 32, rate: None }
    }

    fn entry(&self, _: usize, message: &Message<'_>) -> Result<Blob, Failure> {
        Ok(Blob::new(message.payload()))
    }

    async fn call(&self, client: &Client, mut entries: Vec<Blob>) -> Result<Verdicts, Failure> {
        let call = client.invoke().function_name(&self.arn).invocation_type(InvocationType::Event);
        call.payload(entries.remove(0)).send().await.map_err(failure::of_call)?;
        Ok(vec![Ok(())])
    }
}
