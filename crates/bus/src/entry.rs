//! `PutEvents` entries, and the envelope that makes one an event.

use std::borrow::Cow;
use std::io::Write;

use jiff::Timestamp;
use shiwake_fanout::EventId;
use shiwake_fanout::transform::compact;
use shiwake_runtime::{EventError, Scanner, Value};

/// Those of an envelope.
const MEMBERS: usize = 9;
const MAX_DETAIL_TYPE: usize = 128;
const MAX_RESOURCE: usize = 2048;

/// What a publisher says about an event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry<'a> {
    /// Who publishes it.
    pub source: Cow<'a, str>,
    /// What kind of event it is.
    pub detail_type: Cow<'a, str>,
    /// The text of a JSON object.
    pub detail: Cow<'a, str>,
    /// What it concerns, often as ARNs.
    pub resources: Vec<Cow<'a, str>>,
    /// When it happened. The default is its arrival.
    pub time: Option<Timestamp>,
    /// The name or ARN of the bus that it is for.
    pub bus: Option<Cow<'a, str>>,
}

impl<'a> Entry<'a> {
    /// An entry with only the members that all need.
    pub fn new(
        source: impl Into<Cow<'a, str>>,
        detail_type: impl Into<Cow<'a, str>>,
        detail: impl Into<Cow<'a, str>>,
    ) -> Self {
        let (source, detail_type, detail) = (source.into(), detail_type.into(), detail.into());
        Self { source, detail_type, detail, ..Self::default() }
    }

    fn check(&self) -> Result<(), EntryError> {
        let required =
            [("Source", &self.source), ("DetailType", &self.detail_type), ("Detail", &self.detail)];
        if let Some((member, _)) = required.iter().find(|(_, text)| text.is_empty()) {
            return Err(EntryError::Missing(member));
        }
        let exceeds = |text: &str, limit| text.len() > limit && text.chars().count() > limit;
        if exceeds(&self.detail_type, MAX_DETAIL_TYPE) {
            return Err(EntryError::LongDetailType);
        }
        if self.resources.iter().any(|resource| exceeds(resource, MAX_RESOURCE)) {
            return Err(EntryError::LongResource);
        }
        Ok(())
    }
}

/// Why an [`Entry`] was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EntryError {
    /// This member is absent or empty.
    #[error("the entry has no {0}")]
    Missing(&'static str),
    /// The detail type is too long.
    #[error("DetailType is longer than {MAX_DETAIL_TYPE} characters")]
    LongDetailType,
    /// A resource is too long.
    #[error("one of Resources is longer than {MAX_RESOURCE} characters")]
    LongResource,
    /// The detail is not one JSON object.
    #[error("in Detail, at byte {byte}: {0}", byte = .0.offset() + 1)]
    MalformedDetail(EventError),
    /// With its envelope, the event is past the limits of the bus's rules.
    #[error("{0}")]
    PastLimits(EventError),
    /// See [`allow_aws_sources`](crate::Builder::allow_aws_sources).
    #[error("a Source that starts with \"aws.\" is reserved")]
    ReservedSource,
    /// The bus is a partner's, and the source is not that partner.
    #[error("a partner's bus takes only the Source of its own name")]
    NotThePartner,
    /// The entry names another bus than its publisher's.
    #[error("the entry is for another bus")]
    OtherBus,
}

impl EntryError {
    /// EventBridge's code for it.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Missing(_) | Self::LongDetailType | Self::OtherBus => "InvalidArgument",
            Self::ReservedSource | Self::NotThePartner => "NotAuthorizedForSourceException",
            Self::LongResource => "ValidationException",
            Self::MalformedDetail(_) | Self::PastLimits(_) => "MalformedDetail",
        }
    }
}

/// Writes the envelopes of one account and region. Keep one for each thread.
///
/// ```
/// use shiwake_bus::{Entry, Envelopes};
/// use shiwake_fanout::EventId;
///
/// let entry = Entry::new("shop", "Order Placed", r#"{ "total": 1.50, "to": "a b" }"#);
/// let (mut event, arrival) = (Vec::new(), "2027-01-04T09:00:00.9Z".parse()?);
/// Envelopes::new("123456789012", "eu-west-1").write(&entry, EventId(1), arrival, &mut event)?;
/// let expected = concat!(
///     r#"{"version":"0","id":"00000000-0000-0000-0000-000000000001","detail-type":"Order Placed","#,
///     r#""source":"shop","account":"123456789012","time":"2027-01-04T09:00:00Z","#,
///     r#""region":"eu-west-1","resources":[],"detail":{"total":1.50,"to":"a b"}}"#,
/// );
/// assert_eq!(str::from_utf8(&event)?, expected);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Envelopes {
    account: serde_json::Value,
    region: serde_json::Value,
    /// The members around the last event's time, which the entries of a call usually share.
    middle: String,
    middle_time: Option<Timestamp>,
    pub(crate) scanner: Scanner,
}

impl Envelopes {
    /// For events of this account and region.
    pub fn new(account: &str, region: &str) -> Self {
        let (account, region) = (account.into(), region.into());
        Self { account, region, middle: String::new(), middle_time: None, scanner: Scanner::new() }
    }

    /// Appends the event for `entry` to `out`. The detail loses its whitespace, and nothing else.
    ///
    /// # Errors
    /// If EventBridge would refuse the entry for its form. `out` is then unchanged. Whether the
    /// publisher may use its source and bus is for the caller to check.
    pub fn write(
        &mut self,
        entry: &Entry<'_>,
        id: EventId,
        arrival: Timestamp,
        out: &mut Vec<u8>,
    ) -> Result<(), EntryError> {
        entry.check()?;
        let detail = entry.detail.as_bytes();
        self.scanner.scan(detail).map_err(EntryError::MalformedDetail)?;
        self.write_head(entry, id, arrival, out);
        compact(detail.trim_ascii(), out);
        out.push(b'}');
        Ok(())
    }

    /// Makes `draft` the envelope around a detail that is not checked yet. Returns false if the entry
    /// is better left to [`write`](Self::write).
    pub(crate) fn write_draft(
        &mut self,
        entry: &Entry<'_>,
        id: EventId,
        arrival: Timestamp,
        draft: &mut Vec<u8>,
    ) -> bool {
        draft.clear();
        self.write_head(entry, id, arrival, draft);
        draft.extend_from_slice(entry.detail.as_bytes());
        draft.push(b'}');
        entry.check().is_ok() && entry.detail.starts_with('{')
    }

    /// Whether a draft is an envelope: a detail can also close itself, and bring more members.
    pub(crate) fn is_whole(draft: Value<'_>) -> bool {
        draft.members().count() == MEMBERS
    }

    fn write_head(
        &mut self,
        entry: &Entry<'_>,
        id: EventId,
        arrival: Timestamp,
        out: &mut Vec<u8>,
    ) {
        let time = entry.time.unwrap_or(arrival);
        if self.middle_time.replace(time) != Some(time) {
            let Self { account, region, .. } = self;
            self.middle = format!(
                r#","account":{account},"time":"{time:.0}","region":{region},"resources":"#
            );
        }
        let mut write = || {
            out.write_all(br#"{"version":"0","id":""#)?;
            out.write_all(&id.to_ascii())?;
            out.write_all(br#"","detail-type":"#)?;
            serde_json::to_writer(&mut *out, &entry.detail_type)?;
            out.write_all(br#","source":"#)?;
            serde_json::to_writer(&mut *out, &entry.source)?;
            out.write_all(self.middle.as_bytes())?;
            serde_json::to_writer(&mut *out, &entry.resources)?;
            out.write_all(br#","detail":"#)
        };
        write().expect("a vector takes any write");
    }
}
