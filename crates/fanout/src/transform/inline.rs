//! A pipe's `InputTemplate`, whose paths stand in the template itself.

use std::borrow::Cow;

use jiff::Timestamp;
use shiwake_scanner::Value;

use super::template::Template;
use super::{JsonPath, RenderError, TransformError, check_length, json};

const NOTHING: &[u8] = b"\"\"";

/// JSON or free text, with placeholders such as `<$.body.id>` and `<aws.pipes.pipe-name>`.
///
/// ```
/// use shiwake_fanout::transform::{InlineTemplate, PipeContext};
///
/// let mut scanner = shiwake_scanner::Scanner::new();
/// let record = scanner.scan(br#"{"body":{"name":"\"Ada\""}}"#)?;
/// let greeting = InlineTemplate::new("Hello <$.body.name>")?;
/// let greeting = greeting.render(record.root(), &PipeContext::default())?;
/// assert_eq!((&*greeting.bytes, greeting.is_json), (&br#"Hello "Ada""#[..], false));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct InlineTemplate {
    template: Template<Variable>,
    form: Form,
}

#[derive(Clone, Copy, Debug)]
enum Form {
    Json,
    /// JSON, unless it is several strings.
    Strings,
    /// One placeholder and nothing else: a string's text, or any other value as JSON.
    Lone,
    Free,
}

/// What the reserved variables of a pipe's template stand for.
#[derive(Clone, Copy, Debug, Default)]
pub struct PipeContext<'a> {
    /// `<aws.pipes.pipe-arn>`
    pub pipe_arn: &'a str,
    /// `<aws.pipes.pipe-name>`
    pub pipe_name: &'a str,
    /// `<aws.pipes.source-arn>`
    pub source_arn: &'a str,
    /// `<aws.pipes.enrichment-arn>`
    pub enrichment_arn: &'a str,
    /// `<aws.pipes.target-arn>`
    pub target_arn: &'a str,
    /// `<aws.pipes.event.ingestion-time>`
    pub ingestion_time: Timestamp,
    /// `<aws.pipes.event>`: the record as it was received. `None` if that is not JSON.
    pub record: Option<&'a [u8]>,
}

/// What an [`InlineTemplate`] made of one record.
#[derive(Debug)]
pub struct Rendered {
    /// It is UTF-8.
    pub bytes: Vec<u8>,
    /// Whether it is meant as one JSON value, and not as text.
    pub is_json: bool,
}

#[derive(Debug)]
enum Variable {
    Path(JsonPath),
    PipeArn,
    PipeName,
    SourceArn,
    EnrichmentArn,
    TargetArn,
    IngestionTime,
    Received,
    Decoded,
}

impl InlineTemplate {
    /// Checks and compiles a template. One that is not JSON is free text, unless it starts with `{`:
    /// that is a slip, and would let values in unescaped.
    pub fn new(text: &str) -> Result<Self, TransformError> {
        check_length("template", text)?;
        let start = text.trim_ascii_start().bytes().next();
        let (template, form) = match (Template::compile(text, &Variable::named), start) {
            (Ok(template), Some(b'<')) => (template, Form::Lone),
            (Ok(template), Some(b'"')) => (template, Form::Strings),
            (compiled @ Ok(_), _) | (compiled, Some(b'{')) => (compiled?, Form::Json),
            (Err(_), _) => (Template::free_text(text, &Variable::named)?, Form::Free),
        };
        Ok(Self { template, form })
    }

    /// Fills it in from `root`, which is the record with its data decoded.
    pub fn render(
        &self,
        root: Value<'_>,
        context: &PipeContext<'_>,
    ) -> Result<Rendered, RenderError> {
        let mut bytes = Vec::with_capacity(self.template.likely_len());
        let json_of = |variable: &Variable| variable.json(root, context);
        self.template.render(root.raw().len(), json_of, &mut bytes)?;
        let is_json = match self.form {
            Form::Lone if let string @ [b'"', ..] = bytes.trim_ascii() => {
                let mut text = Vec::new();
                json::unescaped(string, &mut text);
                return Ok(Rendered { bytes: text, is_json: false });
            }
            Form::Json | Form::Lone => true,
            Form::Strings => str::from_utf8(&bytes).is_ok_and(|text| json::check(text).is_ok()),
            Form::Free => false,
        };
        Ok(Rendered { bytes, is_json })
    }
}

impl Variable {
    fn named(name: &str) -> Option<Result<Self, TransformError>> {
        if name == "$" || name.starts_with("$.") || name.starts_with("$[") {
            return Some(name.parse().map(Self::Path).map_err(Into::into));
        }
        Some(Ok(match name.strip_prefix("aws.pipes.")? {
            "pipe-arn" => Self::PipeArn,
            "pipe-name" => Self::PipeName,
            "source-arn" => Self::SourceArn,
            "enrichment-arn" => Self::EnrichmentArn,
            "target-arn" => Self::TargetArn,
            "event.ingestion-time" => Self::IngestionTime,
            "event" => Self::Received,
            "event.json" => Self::Decoded,
            _ => return Some(Err(TransformError::UnknownVariable(name.into()))),
        }))
    }

    fn json<'a>(&self, root: Value<'a>, context: &PipeContext<'a>) -> Cow<'a, [u8]> {
        match self {
            Self::Path(path) => path.select(root).unwrap_or(NOTHING.into()),
            Self::PipeArn => json::string(context.pipe_arn).into(),
            Self::PipeName => json::string(context.pipe_name).into(),
            Self::SourceArn => json::string(context.source_arn).into(),
            Self::EnrichmentArn => json::string(context.enrichment_arn).into(),
            Self::TargetArn => json::string(context.target_arn).into(),
            Self::IngestionTime => json::time(context.ingestion_time).into(),
            Self::Received => context.record.unwrap_or(root.raw()).into(),
            Self::Decoded => context.record.map_or(NOTHING, |_| root.raw()).into(),
        }
    }
}
