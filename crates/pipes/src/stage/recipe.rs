//! What a stage makes of each item: its payload, and the parameters beside it.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use shiwake_bus::Entry;
use shiwake_config::{EventSettings, Stage};
use shiwake_fanout::remote::{self, Address, Service};
use shiwake_fanout::transform::{InlineTemplate, Parameter, PipeContext, json_string};
use shiwake_fanout::{ErrorCode, Event, EventId, Failure, Prepare, Prepared};
use shiwake_runtime::{Limits, Value};

use super::Item;
use crate::SettingsError;
use crate::envelope::{Envelope, parameter, required};
use crate::flow::Flow;
use crate::reply::Payload;
use crate::source::Kind;
use crate::view::{Decoder, Plain, Values};

pub(super) struct Recipe {
    template: Option<InlineTemplate>,
    parameters: Option<Arc<dyn Prepare>>,
    deduplication_id: Option<Parameter>,
    time: Option<Parameter>,
    envelope: Option<Envelope>,
    /// Text goes as a JSON string.
    needs_json: bool,
    /// If not, an item need not be decoded or scanned.
    reads_items: bool,
}

/// An item that is ready to go.
pub(super) struct Parcel {
    /// The item's place in its batch.
    pub(super) index: usize,
    pub(super) id: EventId,
    pub(super) payload: Bytes,
    pub(super) prepared: Prepared,
    pub(super) time: Timestamp,
    /// For a bus.
    pub(super) entry: Option<Entry<'static>>,
}

/// A recipe with the buffers for one batch.
pub(super) struct Kitchen<'a> {
    recipe: &'a Recipe,
    flow: &'a Flow,
    context: PipeContext<'a>,
    decoder: Decoder,
    values: Values,
}

impl Recipe {
    pub(super) fn new(
        stage: &Stage,
        address: Address<'_>,
        pipe: &str,
        kind: Kind,
    ) -> Result<Self, SettingsError> {
        let (service, is_fifo) = match address {
            Address::Aws(arn) => (Some(arn.service), arn.is_fifo()),
            _ => (None, false),
        };
        let is_bus = service == Some(Service::Bus) || matches!(address, Address::LocalBus);
        let misplaced = [
            ("event", stage.event.is_some() && !is_bus),
            ("time", stage.time.is_some() && !is_bus && service != Some(Service::Logs)),
            ("deduplication_id", stage.deduplication_id.is_some() && !is_fifo),
        ];
        if let Some((key, _)) = misplaced.iter().find(|(_, is_misplaced)| *is_misplaced) {
            return Err(SettingsError::new(key, "this kind of target has no such setting"));
        }

        let template = stage.template.as_deref().map(InlineTemplate::new).transpose();
        let template = template.map_err(|error| SettingsError::new("template", error))?;
        let optional = |key, text: &Option<String>| text.as_ref().map(|it| parameter(key, it));
        let deduplication_id = optional("deduplication_id", &stage.deduplication_id).transpose()?;
        let time = optional("time", &stage.time).transpose()?;
        let parameters = remote::compile(&stage.to, &stage.options)?;
        let no_settings = EventSettings::default();
        let event = stage.event.as_ref().unwrap_or(&no_settings);
        let envelope = is_bus.then(|| Envelope::new(event, pipe, kind)).transpose()?;

        let mut headers = stage.options.http.iter().flat_map(|http| http.headers.keys());
        let needs_json = match address {
            Address::Http(_) => !headers.any(|name| name.eq_ignore_ascii_case("content-type")),
            Address::Aws(arn) => matches!(arn.service, Service::Lambda | Service::StepFunctions),
            Address::Kafka { .. } | Address::LocalBus => false,
            Address::File(_) | Address::Stdout | Address::App(_) => true,
        };
        let reads_items = template.is_some()
            || parameters.is_some()
            || deduplication_id.is_some()
            || time.is_some()
            || envelope.as_ref().is_some_and(Envelope::has_paths);
        Ok(Self { template, parameters, deduplication_id, time, envelope, needs_json, reads_items })
    }

    pub(super) fn kitchen<'a>(&'a self, flow: &'a Flow) -> Kitchen<'a> {
        let (decoder, values) = (Decoder::new(flow.kind), Values::new(Limits::default()));
        Kitchen { recipe: self, flow, context: flow.context(), decoder, values }
    }

    fn fill(
        &self,
        (index, item): (usize, &Item),
        root: Value<'_>,
        context: &PipeContext<'_>,
        flow: &Flow,
    ) -> Result<Parcel, Failure> {
        let mut payload = item.payload.clone();
        if let Some(template) = &self.template {
            let record = payload.is_json.then_some(&*payload.bytes);
            let rendered = template.render(root, &PipeContext { record, ..*context })?;
            payload = Payload { bytes: rendered.bytes.into(), is_json: rendered.is_json };
        }
        let now = context.ingestion_time;
        let mut prepared = match &self.parameters {
            Some(it) => it.prepare(root, Event::new(root.raw(), item.id, now), flow.slot(), "")?,
            None => Prepared::default(),
        };
        let id = self.deduplication_id.as_ref().map(|id| required("deduplication_id", id, root));
        prepared.parameters.deduplication_id = id.transpose()?;
        let time = self.time.as_ref().map(|time| parse_time(&required("time", time, root)?));
        let time = time.transpose()?;
        let entry = self.envelope.as_ref().map(|envelope| envelope.fill(root, &payload, time));
        Ok(Parcel {
            payload: if self.needs_json && !payload.is_json {
                quoted(&payload.bytes).into()
            } else {
                payload.bytes
            },
            time: time.unwrap_or(now),
            entry: entry.transpose()?,
            id: item.id,
            index,
            prepared,
        })
    }
}

impl Kitchen<'_> {
    pub(super) fn prepare(&mut self, index: usize, item: &Item) -> Result<Parcel, Failure> {
        let Self { recipe, flow, context, decoder, values } = self;
        let past_limits = || {
            let cause = "the record is too large or too deep to be read";
            Failure::permanent(ErrorCode::InvalidJson, cause)
        };
        let Payload { bytes, is_json } = &item.payload;
        let view: Cow<'_, [u8]> = if !recipe.reads_items {
            b"{}".into()
        } else if item.is_record {
            decoder.decode(bytes, Plain::Encoded).map_err(|_| past_limits())?.0.into()
        } else if *is_json {
            Cow::Borrowed(bytes)
        } else {
            quoted(bytes).into()
        };
        let parcel = values.read(&view, |root| recipe.fill((index, item), root, context, flow));
        parcel.unwrap_or_else(|| Err(past_limits()))
    }
}

fn quoted(text: &[u8]) -> Vec<u8> {
    json_string(&String::from_utf8_lossy(text))
}

/// RFC 3339, or a number since 1970. Sources give seconds or milliseconds, and their sizes tell
/// which for any time from 1973 to 5138.
fn parse_time(text: &str) -> Result<Timestamp, Failure> {
    let from_number = |number: f64| {
        let millis = if number < 1e11 { number * 1e3 } else { number };
        Timestamp::from_millisecond(millis.round() as i64).ok().filter(|_| millis.is_finite())
    };
    text.parse().ok().or_else(|| from_number(text.parse().ok()?)).ok_or_else(|| {
        let cause = "the value for time is neither RFC 3339 nor a number since 1970";
        Failure::permanent(ErrorCode::InvalidParameter, cause)
    })
}
