//! Entries as `aws events put-events` takes them. Each becomes the event that a bus would make of it.

use std::io::{self, Read};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use shiwake_bus::{Entry, Envelopes};
use shiwake_config::{Config, DEFAULT_BUS, bus_name};
use shiwake_fanout::EventId;
use shiwake_runtime::stream::Event;
use shiwake_runtime::{Kind, Scanner, Value};

use super::head::Head;
use crate::args::{DeploymentArgs, RuleArgs};

/// Where a whole request, as for `--cli-input-json`, has its entries.
pub(super) const REQUEST_KEY: &str = "Entries";

const KEYS: [&str; 7] =
    ["Source", "DetailType", "Detail", "Resources", "Time", "EventBusName", "TraceHeader"];

/// Whether `json` is meant as an entry, be it a valid one or not.
pub(super) fn is_entry(json: &[u8]) -> bool {
    let mut scanner = Scanner::new();
    let Ok(document) = scanner.scan(json) else { return false };
    let root = document.root();
    let has = |key| root.get(key).is_some();
    match root.get("Detail").map(Value::kind) {
        Some(Kind::String) if has("DetailType") => true,
        Some(Kind::String) | None => {
            has("Source")
                && (has("Detail") || has("DetailType"))
                && root.members().all(|(key, _)| KEYS.contains(&&*key))
        }
        Some(_) => false,
    }
}

/// Whether the text starts as a whole request does. Unless entries are `expected`, the first key of
/// the first one must be an entry's too.
pub(super) fn is_request(text: &mut Head<impl Read>, expected: bool) -> io::Result<bool> {
    let Some(at) = pass(text, 0, &["{", &format!("{REQUEST_KEY:?}"), ":", "["])? else {
        return Ok(false);
    };
    for key in KEYS {
        if expected || pass(text, at, &["{", &format!("{key:?}")])?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Where `tokens` end, if they follow `at` with nothing but whitespace between.
fn pass(text: &mut Head<impl Read>, mut at: usize, tokens: &[&str]) -> io::Result<Option<usize>> {
    for token in tokens {
        while text.byte(at)?.is_some_and(|byte| byte.is_ascii_whitespace()) {
            at += 1;
        }
        if !text.has_at(at, token.as_bytes())? {
            return Ok(None);
        }
        at += token.len();
    }
    Ok(Some(at))
}

/// Where entries are put.
#[derive(Clone, Copy)]
pub(crate) struct Entrance<'a> {
    pub(crate) account: &'a str,
    pub(crate) region: &'a str,
    /// The only bus that an entry may name, if there is one.
    bus: Option<&'a str>,
}

impl<'a> Entrance<'a> {
    /// An entry's own bus is of no account if the user chose one, or if the rules know of none.
    pub(crate) fn new(args: &'a RuleArgs, config: &Config, bus: &'a str) -> Self {
        Self::chosen(&args.deployment, args.bus.is_some(), config, bus)
    }

    /// The same, for a command with other flags for its rules.
    pub(crate) fn chosen(
        deployment: &'a DeploymentArgs,
        is_chosen: bool,
        config: &Config,
        bus: &'a str,
    ) -> Self {
        let is_strict = !is_chosen && config.buses().any(|bus| bus != DEFAULT_BUS);
        let (account, region) = (deployment.account(), deployment.region());
        Self { account, region, bus: is_strict.then_some(bus) }
    }
}

/// One thread's buffers.
pub(super) struct Converter<'e> {
    bus: Option<&'e str>,
    scanner: Scanner,
    envelopes: Envelopes,
    event: Vec<u8>,
}

/// An offset in an entry, and what is wrong there.
type Fault = (usize, String);

impl<'e> Converter<'e> {
    pub(super) fn new(Entrance { account, region, bus }: Entrance<'e>) -> Self {
        let envelopes = Envelopes::new(account, region);
        Self { bus, scanner: Scanner::new(), envelopes, event: Vec::new() }
    }

    pub(super) fn convert<'a, T>(&'a mut self, event: Event<'a, T>) -> Event<'a, T> {
        let Ok(json) = event.json() else { return event };
        match self.wrap(json) {
            Ok(()) => event.with_json(&self.event),
            Err((offset, cause)) => event.refuse(offset, cause),
        }
    }

    fn wrap(&mut self, json: &[u8]) -> Result<(), Fault> {
        let document =
            self.scanner.scan(json).map_err(|error| (error.offset(), error.to_string()))?;
        let root = document.root();
        let entry = read_entry(root)?;
        if let (Some(named), Some(entered)) = (entry.bus.as_deref().map(bus_name), self.bus)
            && !named.is_empty()
            && named != entered
        {
            let cause = format!(
                "the entry is for bus {named:?}, and events enter {entered:?}; give --bus to say where all go"
            );
            return Err((root.offset(), cause));
        }
        self.event.clear();
        let id = EventId(fastrand::u128(..));
        self.envelopes
            .write(&entry, id, Timestamp::now(), &mut self.event)
            .map_err(|error| (root.offset(), error.to_string()))
    }
}

fn read_entry(object: Value<'_>) -> Result<Entry<'_>, Fault> {
    let mut entry = Entry::default();
    for (key, value) in object.members() {
        let must_be = |what| (value.offset(), format!("{key} must be {what}"));
        let text = || value.as_str().ok_or_else(|| must_be("a string"));
        match &*key {
            known if value.kind() == Kind::Null && KEYS.contains(&known) => {}
            "Source" => entry.source = text()?,
            "DetailType" => entry.detail_type = text()?,
            "Detail" => {
                entry.detail = value.as_str().ok_or_else(|| must_be("a string that holds JSON"))?;
            }
            "Resources" => {
                let strings = value.elements().map(Value::as_str).collect::<Option<_>>();
                let strings = strings.filter(|_| value.kind() == Kind::Array);
                entry.resources = strings.ok_or_else(|| must_be("an array of strings"))?;
            }
            "Time" => {
                let expected = "a time such as \"2027-01-04T09:00:00Z\", or seconds since 1970";
                entry.time = Some(read_time(value).ok_or_else(|| must_be(expected))?);
            }
            "EventBusName" => entry.bus = Some(text()?),
            "TraceHeader" => drop(text()?),
            _ => {
                let cause = format!("unknown key {key:?}; an entry's keys are {}", KEYS.join(", "));
                return Err((value.offset(), cause));
            }
        }
    }
    Ok(entry)
}

/// A time with no offset is in UTC, as it is for the AWS CLI.
fn read_time(value: Value<'_>) -> Option<Timestamp> {
    let text = value.as_str().unwrap_or_else(|| String::from_utf8_lossy(value.raw()));
    if let Ok(seconds) = text.parse::<f64>() {
        return Timestamp::from_second(seconds.floor() as i64).ok().filter(|_| seconds.is_finite());
    }
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let as_in_mail = || Some(jiff::fmt::rfc2822::parse(&text).ok()?.timestamp());
    text.parse().ok().or_else(in_utc).or_else(as_in_mail)
}
