//! What a target receives in place of the event: `Input`, `InputPath` and `InputTransformer`.
//!
//! A [`Transform`] is checked and compiled once. It reads the event through the index that the
//! scanner has already built, and copies values as they are written, escapes and all. So nothing is
//! parsed twice, and no value can end the string that it is put in.
//!
//! ```
//! use shiwake_fanout::transform::{Context, Transform};
//! use shiwake_scanner::Scanner;
//!
//! let transform = Transform::template(r#"{"text":"hello <who>"}"#, &[("who", "$.detail.who")])?;
//!
//! let mut scanner = Scanner::new();
//! let event = scanner.scan(br#"{"detail":{"who":"\"Ada\""}}"#)?;
//! let mut payload = Vec::new();
//! transform.render(event.root(), &Context::default(), &mut payload)?;
//! assert_eq!(payload, br#"{"text":"hello \"Ada\""}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod inline;
pub(crate) mod json;
mod parameter;
mod path;
mod template;
mod variable;

use std::sync::Arc;

use bytes::Bytes;
use shiwake_scanner::Value;

pub use error::{RenderError, TransformError};
pub use inline::{InlineTemplate, PipeContext, Rendered};
pub use json::{compact, string as json_string};
pub use parameter::Parameter;
pub use path::{JsonPath, PathError, PathErrorKind};
use template::Template;
pub use variable::Context;
use variable::Variable;

/// The most characters in an `Input` or an `InputTemplate`.
const MAX_TEXT: usize = 8192;

/// Makes a target's payload from an event. The default leaves the event as it is.
#[derive(Clone, Debug, Default)]
pub struct Transform(Option<Arc<Form>>);

#[derive(Debug)]
enum Form {
    Constant(Bytes),
    Path(JsonPath),
    Template(Template<Variable>),
}

impl Transform {
    /// Compiles a target's input settings, of which it may have one at most.
    pub fn new(
        input: Option<&str>,
        input_path: Option<&str>,
        transformer: Option<(&str, &[(&str, &str)])>,
    ) -> Result<Self, TransformError> {
        match (input, input_path, transformer) {
            (None, None, None) => Ok(Self::default()),
            (Some(json), None, None) => Self::constant(json),
            (None, Some(path), None) => Self::path(path),
            (None, None, Some((template, paths))) => Self::template(template, paths),
            _ => Err(TransformError::SeveralInputs),
        }
    }

    /// `Input`: the same JSON text for every event.
    pub fn constant(json: &str) -> Result<Self, TransformError> {
        check_length("input", json)?;
        json::check(json).map_err(TransformError::InputNotJson)?;
        Ok(Self::of(Form::Constant(Bytes::copy_from_slice(json.as_bytes()))))
    }

    /// `InputPath`: one part of the event as compact JSON, or `null` if it is absent.
    pub fn path(path: &str) -> Result<Self, TransformError> {
        Ok(Self::of(Form::Path(path.parse()?)))
    }

    /// `InputTransformer`: a template, and the name and path of each of its `<placeholders>`.
    pub fn template(template: &str, paths: &[(&str, &str)]) -> Result<Self, TransformError> {
        check_length("template", template)?;
        let declared = variable::declare(paths)?;
        let lookup = |name: &str| variable::is_name(name).then(|| Variable::named(name, &declared));
        Ok(Self::of(Form::Template(Template::compile(template, &lookup)?)))
    }

    /// Whether the payload is the event itself.
    pub(crate) fn is_identity(&self) -> bool {
        self.0.is_none()
    }

    /// Appends the payload for the event at `root` to `out`. An error leaves `out` as it was.
    pub fn render(
        &self,
        root: Value<'_>,
        context: &Context<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), RenderError> {
        match self.0.as_deref() {
            None => out.extend_from_slice(root.raw()),
            Some(Form::Constant(json)) => out.extend_from_slice(json),
            Some(Form::Path(path)) => match path.select(root) {
                Some(selected) => json::compact(&selected, out),
                None => out.extend_from_slice(b"null"),
            },
            Some(Form::Template(template)) => {
                let start = out.len();
                let json_of = |variable: &Variable| variable.json(root, context);
                template
                    .render(root.raw().len(), json_of, out)
                    .inspect_err(|_| out.truncate(start))?;
            }
        }
        Ok(())
    }

    /// The payload for the event at `root`, or `None` if that is the event itself.
    pub fn apply(
        &self,
        root: Value<'_>,
        context: &Context<'_>,
    ) -> Result<Option<Bytes>, RenderError> {
        let mut payload = match self.0.as_deref() {
            None => return Ok(None),
            Some(Form::Constant(json)) => return Ok(Some(json.clone())),
            Some(Form::Path(_)) => Vec::new(),
            Some(Form::Template(template)) => Vec::with_capacity(template.likely_len()),
        };
        self.render(root, context, &mut payload)?;
        Ok(Some(payload.into()))
    }

    fn of(form: Form) -> Self {
        Self(Some(Arc::new(form)))
    }
}

fn check_length(what: &'static str, text: &str) -> Result<(), TransformError> {
    match text.chars().nth(MAX_TEXT) {
        Some(_) => Err(TransformError::TooLong(what)),
        None => Ok(()),
    }
}
