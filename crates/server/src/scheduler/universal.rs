//! Universal targets, `arn:aws:scheduler:::aws-sdk:SERVICE:ACTION`, whose input is an API request.
//!
//! A request that says no more than an ordinary target does becomes that target. Any other is left as
//! it is, to be captured or refused like every target that cannot be called.

use serde::Deserialize;
use serde_json::Value;
use shiwake_bus::Router;
use shiwake_config::{DEFAULT_BUS, EventKind, GroupSettings, Input};
use shiwake_scheduler::Fault;

use super::target::Plain;

#[derive(Deserialize)]
#[serde(tag = "action", content = "request", rename_all_fields = "PascalCase", deny_unknown_fields)]
enum Request {
    #[serde(rename = "sqs:sendMessage")]
    Send { queue_url: String, message_body: String, message_group_id: Option<String> },
    #[serde(rename = "sns:publish")]
    Publish { topic_arn: String, message: String, message_group_id: Option<String> },
    #[serde(rename = "lambda:invoke")]
    Invoke { function_name: String, invocation_type: String, payload: Option<String> },
    #[serde(rename = "sfn:startExecution")]
    Start { state_machine_arn: String, input: Option<String> },
    #[serde(rename = "eventbridge:putEvents")]
    Put { entries: [Entry; 1] },
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Entry {
    source: String,
    detail_type: String,
    detail: String,
    event_bus_name: Option<String>,
}

pub(super) fn translate(target: Plain, router: &Router) -> Result<Plain, Fault> {
    let Some((_, action)) = target.arn.split_once(":scheduler:::aws-sdk:") else {
        return Ok(target);
    };
    let Some(Input::Constant(input)) = &target.options.input else { return Ok(target) };
    let not_json =
        |error| Fault::of("input", format_args!("a universal target takes JSON: {error}"));
    let request: Value = serde_json::from_str(input).map_err(not_json)?;
    let request = serde_json::from_value(serde_json::json!({"action": action, "request": request}));
    Ok(request.ok().and_then(|request| plain(request, &target, router)).unwrap_or(target))
}

fn plain(request: Request, universal: &Plain, router: &Router) -> Option<Plain> {
    let own = |service: &str, kind: &str, name: String| match name.starts_with("arn:") {
        true => name,
        false => format!("arn:aws:{service}:{}:{}:{kind}{name}", router.region(), router.account()),
    };
    let group = |id: Option<String>| id.map(|id| GroupSettings { message_group_id: Some(id) });
    let (mut options, mut event) = (universal.options.clone(), None);
    let (arn, input) = match request {
        Request::Send { queue_url, message_body, message_group_id } => {
            options.sqs = group(message_group_id);
            (queue_arn(&queue_url, router.region())?, Some(message_body))
        }
        Request::Publish { topic_arn, message, message_group_id } => {
            options.sns = group(message_group_id);
            (topic_arn, Some(message))
        }
        Request::Invoke { function_name, invocation_type, payload } => (invocation_type == "Event")
            .then_some((own("lambda", "function:", function_name), payload))?,
        Request::Start { state_machine_arn, input } => (state_machine_arn, input),
        Request::Put { entries: [Entry { source, detail_type, detail, event_bus_name }] } => {
            event = Some(EventKind { source, detail_type });
            let bus = event_bus_name.unwrap_or_else(|| DEFAULT_BUS.into());
            (own("events", "event-bus/", bus), Some(detail))
        }
    };
    options.input = Some(Input::Constant(input.unwrap_or_else(|| "{}".into())));
    Some(Plain { arn, options, event })
}

/// The URL only names the queue. Its host is never called.
fn queue_arn(url: &str, own_region: &str) -> Option<String> {
    let [host, account, name] = Vec::from_iter(url.split_once("://")?.1.split('/'))[..] else {
        return None;
    };
    let region = host.strip_prefix("sqs.").and_then(|rest| rest.split('.').next());
    Some(format!("arn:aws:sqs:{}:{account}:{name}", region.unwrap_or(own_region)))
}
