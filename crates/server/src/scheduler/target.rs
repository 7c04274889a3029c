//! A schedule's target, as the API spells it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shiwake_bus::Router;
use shiwake_config::{EventKind, GroupSettings, Input, KinesisSettings, Options, Retry};
use shiwake_fanout::{RetryPolicy, Slot};
use shiwake_scheduler::{Call, Fault};

use super::universal;
use crate::wire::{ApiError, Result, check, parse_arn};

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Target {
    pub(super) arn: Option<String>,
    role_arn: Option<String>,
    input: Option<String>,
    retry_policy: Option<Retries>,
    dead_letter_config: Option<DeadLetters>,
    event_bridge_parameters: Option<EventParameters>,
    kinesis_parameters: Option<KinesisParameters>,
    sqs_parameters: Option<SqsParameters>,
    /// These are for targets that can only be captured. They are kept, and read back.
    #[serde(skip_serializing_if = "Option::is_none")]
    ecs_parameters: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sage_maker_pipeline_parameters: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_bridge_put_events_v2_parameters: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event_bridge_put_raw_events_parameters: Option<Value>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Retries {
    maximum_retry_attempts: Option<i64>,
    maximum_event_age_in_seconds: Option<i64>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct DeadLetters {
    arn: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct EventParameters {
    source: Option<String>,
    detail_type: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct KinesisParameters {
    partition_key: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct SqsParameters {
    message_group_id: Option<String>,
}

/// A target as the scheduler takes it.
pub(super) struct Plain {
    pub(super) arn: String,
    pub(super) options: Options,
    pub(super) event: Option<EventKind>,
}

impl Target {
    /// What the API shows of a target in a file, whose address and settings may hold secrets.
    pub(super) fn labelled(label: String, retry: Option<Retry>) -> Self {
        let retry_policy = retry.map(|retry| Retries {
            maximum_retry_attempts: retry.max_retries.map(i64::from),
            maximum_event_age_in_seconds: retry.max_age_seconds.map(i64::from),
        });
        Self { arn: Some(label), retry_policy, ..Self::default() }
    }

    pub(super) fn with_defaults(mut self) -> Self {
        let (retries, default) =
            (self.retry_policy.get_or_insert_default(), RetryPolicy::default());
        retries.maximum_retry_attempts.get_or_insert(default.max_retries.into());
        retries.maximum_event_age_in_seconds.get_or_insert(default.max_age.as_secs() as i64);
        self
    }

    /// The constraints of the service's model.
    pub(super) fn check(&self) -> Result<()> {
        let needed = |member: &str, text: &Option<String>, longest| {
            check::length(member, check::required(member, text.as_deref())?, 1..=longest)
        };
        needed("target.arn", &self.arn, 1600)?;
        needed("target.roleArn", &self.role_arn, 1600)?;
        // AWS has none either. Ours would go on with a connection that had since been changed.
        if parse_arn(self.arn.as_deref().unwrap_or_default())?
            .resource
            .starts_with("api-destination/")
        {
            let message =
                "An API destination cannot be the target of a schedule. Use a bus and a rule.";
            return Err(ApiError::invalid(message));
        }
        check::length("target.input", self.input.as_deref(), 1..=usize::MAX)?;
        let Retries { maximum_retry_attempts: retries, maximum_event_age_in_seconds: age } =
            self.retry_policy.unwrap_or_default();
        check::range("target.retryPolicy.maximumRetryAttempts", retries, 0..=185)?;
        check::range("target.retryPolicy.maximumEventAgeInSeconds", age, 60..=86_400)?;
        if let Some(EventParameters { source, detail_type }) = &self.event_bridge_parameters {
            needed("target.eventBridgeParameters.source", source, 256)?;
            needed("target.eventBridgeParameters.detailType", detail_type, 128)?;
        }
        self.kinesis_parameters.iter().try_for_each(|kinesis| {
            needed("target.kinesisParameters.partitionKey", &kinesis.partition_key, 256)
        })
    }

    pub(super) fn call(
        &self,
        router: &Router,
        slot: impl FnOnce(&str, &str, &Options) -> Result<Slot>,
    ) -> Result<Call, Fault> {
        let Plain { arn, options, event } = universal::translate(self.plain(), router)?;
        Call::new(router, &arn, options, event, |rest| {
            slot(&arn, &rest.to, rest.options()).map_err(|error| Fault::of("target", error))
        })
    }

    fn plain(&self) -> Plain {
        let group = self.sqs_parameters.as_ref().and_then(|sqs| sqs.message_group_id.clone());
        let key =
            self.kinesis_parameters.as_ref().and_then(|kinesis| kinesis.partition_key.clone());
        let options = Options {
            input: self.input.clone().map(Input::Constant),
            retry: self.retry_policy.map(|retries| Retry {
                max_retries: retries.maximum_retry_attempts.and_then(|count| count.try_into().ok()),
                max_age_seconds: retries
                    .maximum_event_age_in_seconds
                    .and_then(|age| age.try_into().ok()),
            }),
            dead_letter_queue: self.dead_letter_config.as_ref().and_then(|queue| queue.arn.clone()),
            sqs: group.map(|group| GroupSettings { message_group_id: Some(group) }),
            kinesis: key.map(|key| KinesisSettings { partition_key: Some(key) }),
            ..Options::default()
        };
        let event = self.event_bridge_parameters.clone().and_then(|event| {
            Some(EventKind { source: event.source?, detail_type: event.detail_type? })
        });
        Plain { arn: self.arn.clone().unwrap_or_default(), options, event }
    }
}
