//! Making a record the `detail` of an event on a bus.

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::json;
use shiwake_bus::Entry;
use shiwake_config::EventSettings;
use shiwake_fanout::transform::Parameter;
use shiwake_fanout::{ErrorCode, Failure};
use shiwake_runtime::Value;

use crate::SettingsError;
use crate::reply::Payload;
use crate::source::Kind;

pub(crate) struct Envelope {
    source: Parameter,
    detail_type: Parameter,
    resources: Vec<Parameter>,
}

impl Envelope {
    pub(crate) fn new(
        settings: &EventSettings,
        pipe: &str,
        kind: Kind,
    ) -> Result<Self, SettingsError> {
        let source = settings.source.clone().unwrap_or_else(|| format!("Pipe {pipe}"));
        let detail_type = settings.detail_type.clone();
        let detail_type = detail_type.unwrap_or_else(|| format!("Event from {}", kind.name()));
        let resources = settings.resources.iter().map(|it| parameter("event.resources", it));
        Ok(Self {
            source: parameter("event.source", &source)?,
            detail_type: parameter("event.detail_type", &detail_type)?,
            resources: resources.collect::<Result<_, _>>()?,
        })
    }

    pub(crate) fn has_paths(&self) -> bool {
        let mut all = [&self.source, &self.detail_type].into_iter().chain(&self.resources);
        all.any(|parameter| matches!(parameter, Parameter::Path(_)))
    }

    pub(crate) fn fill(
        &self,
        root: Value<'_>,
        detail: &Payload,
        time: Option<Timestamp>,
    ) -> Result<Entry<'static>, Failure> {
        if !detail.is_json || !detail.bytes.trim_ascii_start().starts_with(b"{") {
            let cause = "a bus takes only a JSON object as an event's detail";
            return Err(Failure::permanent(ErrorCode::InvalidJson, cause));
        }
        let resources = self.resources.iter().filter_map(|resource| resource.resolve(root));
        Ok(Entry {
            resources: resources.map(|resource| resource.into_owned().into()).collect(),
            time,
            ..Entry::new(
                required("event.source", &self.source, root)?,
                required("event.detail_type", &self.detail_type, root)?,
                String::from_utf8_lossy(&detail.bytes).into_owned(),
            )
        })
    }
}

/// An entry as the event that a bus on AWS is sent.
pub(crate) fn as_event(entry: &Entry<'_>) -> Bytes {
    let head = json!({
        "source": entry.source,
        "detail-type": entry.detail_type,
        "resources": entry.resources,
        "time": entry.time,
    });
    format!(r#"{{"detail":{},{}"#, entry.detail, &head.to_string()[1..]).into()
}

pub(crate) fn parameter(key: &str, text: &str) -> Result<Parameter, SettingsError> {
    text.parse().map_err(|error| SettingsError::new(key, error))
}

pub(crate) fn required(key: &str, value: &Parameter, root: Value<'_>) -> Result<String, Failure> {
    value.resolve(root).map(String::from).ok_or_else(|| {
        let cause = format_args!("the record has no value for {key}");
        Failure::permanent(ErrorCode::InvalidParameter, cause)
    })
}
