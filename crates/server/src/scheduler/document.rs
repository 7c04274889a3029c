//! A schedule as the API takes it, stores it and gives it back.

use std::io;

use serde::{Deserialize, Serialize};
use shiwake_bus::Router;
use shiwake_config::{DEFAULT_GROUP, Options};
use shiwake_fanout::Slot;
use shiwake_scheduler::{Definition, Fault, MAX_NAME, Syntax, Timing};

use super::explained;
use super::target::Target;
use crate::wire::{ApiError, Epoch, Result, check};

pub(super) const STATES: [&str; 2] = ["ENABLED", "DISABLED"];
const VERSION: u8 = 1;

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Document {
    version: u8,
    pub(super) created: Epoch,
    pub(super) modified: Epoch,
    pub(super) request: Request,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Request {
    pub(super) group_name: Option<String>,
    pub(super) schedule_expression: Option<String>,
    pub(super) schedule_expression_timezone: Option<String>,
    pub(super) start_date: Option<Epoch>,
    pub(super) end_date: Option<Epoch>,
    pub(super) flexible_time_window: Option<Window>,
    pub(super) state: Option<String>,
    pub(super) action_after_completion: Option<String>,
    pub(super) description: Option<String>,
    pub(super) kms_key_arn: Option<String>,
    pub(super) target: Option<Target>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Window {
    mode: Option<String>,
    maximum_window_in_minutes: Option<i64>,
}

impl Window {
    pub(super) fn of(minutes: Option<u16>) -> Self {
        let mode = Some(if minutes.is_some() { "FLEXIBLE" } else { "OFF" }.into());
        Self { mode, maximum_window_in_minutes: minutes.map(i64::from) }
    }

    fn check(&self) -> Result<()> {
        let minutes = self.maximum_window_in_minutes;
        let mode = check::required("flexibleTimeWindow.mode", self.mode.as_deref())?;
        check::one_of("flexibleTimeWindow.mode", mode, &["OFF", "FLEXIBLE"])?;
        check::range("flexibleTimeWindow.maximumWindowInMinutes", minutes, 1..=1440)?;
        let rule = match (mode, minutes) {
            ("OFF", Some(_)) => "must not be provided",
            ("FLEXIBLE", None) => "must be provided",
            _ => return Ok(()),
        };
        Err(ApiError::invalid(format!(
            "MaximumWindowInMinutes {rule} when the mode of FlexibleTimeWindow is {mode}."
        )))
    }
}

impl Document {
    pub(super) fn new(created: Epoch, modified: Epoch, request: Request) -> Self {
        Self { version: VERSION, created, modified, request }
    }

    pub(super) fn read(stored: &[u8]) -> io::Result<Self> {
        match serde_json::from_slice(stored)? {
            document @ Self { version: VERSION, .. } => Ok(document),
            _ => Err(io::Error::other("a schedule is in a format that this program does not read")),
        }
    }
}

impl Request {
    pub(super) fn group(&self) -> &str {
        self.group_name.as_deref().unwrap_or(DEFAULT_GROUP)
    }

    pub(super) fn state(&self) -> &str {
        self.state.as_deref().unwrap_or(STATES[0])
    }

    /// As it reads back.
    pub(super) fn with_defaults(mut self) -> Self {
        (self.group_name, self.state) = (Some(self.group().into()), Some(self.state().into()));
        self.schedule_expression_timezone.get_or_insert_with(|| "UTC".into());
        self.action_after_completion.get_or_insert_with(|| "NONE".into());
        self.target = self.target.map(Target::with_defaults);
        self
    }

    /// The constraints of the service's model.
    pub(super) fn check(&self) -> Result<()> {
        check::name("groupName", self.group(), MAX_NAME)?;
        let expression =
            check::required("scheduleExpression", self.schedule_expression.as_deref())?;
        check::length("scheduleExpression", expression, 1..=256)?;
        let zone = self.schedule_expression_timezone.as_deref();
        check::length("scheduleExpressionTimezone", zone, 1..=50)?;
        check::one_of("state", self.state(), &STATES)?;
        let action = self.action_after_completion.as_deref();
        check::one_of("actionAfterCompletion", action, &["NONE", "DELETE"])?;
        check::length("description", self.description.as_deref(), 0..=512)?;
        check::length("kmsKeyArn", self.kms_key_arn.as_deref(), 1..=2048)?;
        check::required("flexibleTimeWindow", self.flexible_time_window.as_ref())?.check()?;
        check::required("target", self.target.as_ref())?.check()
    }

    /// Of a request that has passed [`check`](Self::check). `slot` takes an id, an ARN and options.
    pub(super) fn definition(
        &self,
        router: &Router,
        slot: impl FnOnce(&str, &str, &Options) -> Result<Slot>,
    ) -> Result<Definition, Fault> {
        let minutes =
            self.flexible_time_window.as_ref().and_then(|it| it.maximum_window_in_minutes);
        let timing = Timing {
            expression: self.schedule_expression.as_deref().unwrap_or_default(),
            syntax: Syntax::Scheduler,
            timezone: self.schedule_expression_timezone.as_deref(),
            start: self.start_date.map(|Epoch(time)| time),
            end: self.end_date.map(|Epoch(time)| time),
            window_minutes: minutes.and_then(|minutes| minutes.try_into().ok()),
        };
        let target = self.target.as_ref().ok_or_else(|| Fault::of("target", "there is none"))?;
        Ok(Definition {
            when: timing.check()?,
            call: target.call(router, slot)?,
            enabled: self.state() == STATES[0],
            deletes_itself: self.action_after_completion.as_deref() == Some("DELETE"),
        })
    }

    /// A fault of its definition, in AWS's words.
    pub(super) fn refusal(&self, fault: Fault) -> ApiError {
        let expression = self.schedule_expression.as_deref().unwrap_or_default();
        match fault {
            Fault::Expression(_) | Fault::NeverFires => {
                explained(&format!("Invalid Schedule Expression {expression}."), fault)
            }
            Fault::Zone(zone) => ApiError::invalid(format!("Invalid timezone {}.", zone.0)),
            Fault::EndBeforeStart => ApiError::invalid(
                "The StartDate you specify must come before the EndDate. With none, it is now.",
            ),
            Fault::Setting { key: "target", cause } => ApiError::invalid(cause),
            Fault::Setting { key, cause } => {
                let member = match key {
                    "input" => "Input",
                    "message_group_id" => "SqsParameters",
                    "event" | "source" | "detail_type" => "EventBridgeParameters",
                    other => other,
                };
                ApiError::invalid(format!("Parameter {member} is not valid. Reason: {cause}"))
            }
            _ => ApiError::invalid(fault),
        }
    }
}
