//! What a schedule sends, and where.
//!
//! A fire is journalled as one event: EventBridge's envelope, with the schedule's `input` and `key`
//! as further members. So all that differs between the schedules of one target travels in the event,
//! and they share one [`Outlet`].

use std::hash::{Hash, Hasher};
use std::io::Write;
use std::ptr;
use std::sync::Arc;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::json;
use shiwake_bus::Router;
use shiwake_config::{ArnParts, DEFAULT_BUS, EventKind, Input, Options, Target};
use shiwake_fanout::{
    DeadLetter, Event, EventId, Failure, Prepare, Prepared, Slot, SlotName, remote,
};
use shiwake_runtime::Value;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128_with_seed};

use crate::{Fault, letter, publish};

const MAX_INPUT_BYTES: usize = 256 << 10;

const ANY_ATTRIBUTE: &str = "<aws.scheduler.";
const SCHEDULE_ARN: &str = "<aws.scheduler.schedule-arn>";
const SCHEDULED_TIME: &str = "<aws.scheduler.scheduled-time>";
const EXECUTION_ID: &str = "<aws.scheduler.execution-id>";
const ATTEMPT_NUMBER: &str = "<aws.scheduler.attempt-number>";

/// A schedule's checked target, with its input.
pub struct Call {
    pub(crate) outlet: Outlet,
    /// The members that its events have after the envelope's, as JSON text.
    pub(crate) members: Box<str>,
}

/// A target, apart from any one schedule's input.
pub(crate) struct Outlet {
    /// Equal for outlets that do the same.
    pub(crate) hash: u128,
    /// Its `prepare` knows the target's parameters, and nothing of schedules.
    pub(crate) slot: Slot,
    /// The address, without secrets.
    pub(crate) label: String,
    pub(crate) event: Option<EventKind>,
}

impl Call {
    /// Checks a target. Its constant input is any text, and its group or partition key is literal.
    /// A bus needs `event`. `make_slot` gets the rest, and decides what may be reached.
    ///
    /// # Errors
    ///
    /// An input or key that the target cannot take, and those of `make_slot`.
    pub fn new(
        router: &Router,
        to: &str,
        mut options: Options,
        event: Option<EventKind>,
        make_slot: impl FnOnce(&Target) -> Result<Slot, Fault>,
    ) -> Result<Self, Fault> {
        let input = match options.input.take_if(|input| matches!(input, Input::Constant(_))) {
            Some(Input::Constant(text)) => Some(text),
            _ => None,
        };
        let local_bus = router.local_bus(to);
        let is_bus = local_bus.is_some() || service(to) == "events" && to.contains(":event-bus/");
        match (&event, is_bus) {
            (None, true) => Err(Fault::of("event", "a bus needs the source and the detail type")),
            (Some(_), false) => {
                Err(Fault::of("event", "only a bus takes a source and detail type"))
            }
            (Some(event), true) => publish::check(event),
            (None, false) => Ok(()),
        }?;
        input.iter().try_for_each(|input| check_input(input, service(to), is_bus))?;
        let members = [("key", take_key(&mut options)?), ("input", input)].into_iter();
        let members =
            members.filter_map(|(name, text)| Some(format!(r#","{name}":{}"#, json!(text?))));
        let members = members.collect::<String>().into();

        let mut hasher = Xxh3Default::new();
        (to, &options, &event).hash(&mut hasher);
        let slot = match local_bus {
            None => make_slot(&Target::with_options(to, options))?,
            // A rule's slot would forward the event as it is, and only to a bus that exists now.
            Some(bus) => {
                let destination = publish::destination(router, bus, options.rate_limit);
                let (region, account) = (router.region(), router.account());
                let any_bus = format!("arn:aws:events:{region}:{account}:event-bus/{DEFAULT_BUS}");
                Slot { destination, ..make_slot(&Target::with_options(&any_bus, options))? }
            }
        };
        for destination in slot.dead_letter_queue.iter().chain([&slot.destination]) {
            hasher.write_usize(ptr::from_ref(&**destination).addr());
        }
        let outlet = Outlet { hash: hasher.digest128(), slot, label: remote::label(to), event };
        Ok(Self { outlet, members })
    }
}

/// The service in an ARN. Empty for another address.
pub(crate) fn service(to: &str) -> &str {
    ArnParts::of(to).map_or("", |arn| arn.service)
}

fn check_input(input: &str, service: &str, is_bus: bool) -> Result<(), Fault> {
    if input.len() > MAX_INPUT_BYTES {
        return Err(Fault::of("input", "it can have 256 KiB at most"));
    }
    if !is_bus && !matches!(service, "lambda" | "states") {
        return Ok(());
    }
    let sample =
        fill_in_attempt(&fill_in_fire(input, "arn:", Timestamp::UNIX_EPOCH), EventId(0), 1);
    match serde_json::from_str::<IgnoredAny>(&sample) {
        Err(error) => Err(Fault::of("input", format_args!("this target takes JSON: {error}"))),
        Ok(_) if is_bus && !sample.trim_start().starts_with('{') => {
            Err(Fault::of("input", "a bus takes a JSON object"))
        }
        Ok(_) => Ok(()),
    }
}

/// Leaves the path at which an event holds the key.
fn take_key(options: &mut Options) -> Result<Option<String>, Fault> {
    let Options { sqs, sns, kinesis, .. } = options;
    let group = sqs.iter_mut().chain(sns).find_map(|group| group.message_group_id.as_mut());
    if group.as_ref().is_some_and(|group| !remote::is_group_id(group, remote::MAX_GROUP_ID)) {
        let cause = "expected 1 to 128 ASCII letters, digits or punctuation";
        return Err(Fault::of("message_group_id", cause));
    }
    let key = group.or(kinesis.as_mut().and_then(|kinesis| kinesis.partition_key.as_mut()));
    Ok(key.map(|key| std::mem::replace(key, "$.key".into())))
}

fn fill_in_fire(text: &str, arn: &str, scheduled: Timestamp) -> String {
    text.replace(SCHEDULE_ARN, arn).replace(SCHEDULED_TIME, &scheduled.to_string())
}

fn fill_in_attempt(text: &str, event: EventId, attempt: u16) -> String {
    let id = execution_id(event, attempt).to_string();
    text.replace(EXECUTION_ID, &id).replace(ATTEMPT_NUMBER, &attempt.to_string())
}

/// A version 4 UUID that is the same whenever it is asked for.
pub(crate) fn execution_id(event: EventId, attempt: u16) -> EventId {
    let bits = xxh3_128_with_seed(&event.0.to_le_bytes(), attempt.into());
    EventId(bits & !(0xf << 76 | 0b11 << 62) | 4 << 76 | 0b10 << 62)
}

/// The event of one fire. `members` is `None` for a scheduled rule.
pub(crate) fn event(
    router: &Router,
    id: EventId,
    arn: &str,
    scheduled: Timestamp,
    members: Option<&str>,
) -> Vec<u8> {
    // Scheduler really does send its detail as a string.
    let (source, detail) =
        if members.is_some() { ("scheduler", r#""{}""#) } else { ("events", "{}") };
    let members = members.unwrap_or_default();
    let [account, region, resource] =
        [router.account(), router.region(), arn].map(|text| json!(text));
    let mut event = Vec::with_capacity(320 + members.len());
    write!(
        event,
        r#"{{"version":"0","id":"{id}","detail-type":"Scheduled Event","source":"aws.{source}","account":{account},"time":"{scheduled}","region":{region},"resources":[{resource}],"detail":{detail}"#,
    )
    .expect("a vector takes any write");
    match members.contains(ANY_ATTRIBUTE) {
        true => event.extend(fill_in_fire(members, arn, scheduled).as_bytes()),
        false => event.extend(members.as_bytes()),
    }
    event.push(b'}');
    event
}

impl Outlet {
    /// The slot of one schedule.
    pub(crate) fn slot(self: &Arc<Self>, id: String) -> Slot {
        Slot { id: id.into(), prepare: Some(self.clone()), ..self.slot.clone() }
    }
}

impl Prepare for Outlet {
    fn prepare(
        &self,
        root: Value<'_>,
        event: Event<'_>,
        slot: SlotName<'_>,
        arn: &str,
    ) -> Result<Prepared, Failure> {
        let own = self.slot.prepare.as_ref().map(|own| own.prepare(root, event, slot, arn));
        let mut prepared = own.transpose()?.unwrap_or_default();
        let input = root.get("input").and_then(Value::as_str);
        if let Some(kind) = &self.event {
            prepared.payload = Some(publish::payload(kind, input.as_deref()).into());
        } else if let Some(input) = input {
            prepared.payload = Some(input.into_owned().into());
        } else if let (None, Some(key)) = (&prepared.payload, root.get("key")) {
            let envelope = &event.bytes[..key.offset() - r#","key":"#.len()];
            prepared.payload = Some([envelope, b"}"].concat().into());
        }
        Ok(prepared)
    }

    fn stamp(&self, prepared: &mut Prepared, event: Event<'_>, attempt: u16) {
        let text = prepared.payload.as_deref().and_then(|payload| str::from_utf8(payload).ok());
        if let Some(text) = text.filter(|text| text.contains(ANY_ATTRIBUTE)) {
            prepared.payload = Some(fill_in_attempt(text, event.id, attempt).into());
        }
    }

    fn dead_letter(&self, letter: &DeadLetter<'_>, arn: &str) -> Option<Prepared> {
        letter::message(self, letter, arn)
    }
}
