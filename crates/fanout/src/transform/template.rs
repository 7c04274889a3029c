//! Templates: literal text with holes, each of which knows whether it lies inside a string.
//!
//! Compiling proves that the text is JSON whatever fills the holes: one outside a string stands
//! where any value may, and one inside gets only characters that are valid there.

use shiwake_scanner::Value;

use super::variable::{self, Context, Declared, Variable};
use super::{RenderError, TransformError, json};

/// How much larger than its event a payload may be. No AWS target takes more, and without a bound a
/// template could repeat a large event thousands of times.
const MAX_GROWTH: usize = 10 << 20;

#[derive(Debug)]
pub(super) struct Template {
    holes: Box<[Hole]>,
    /// The text after the last hole.
    tail: Box<str>,
    literal_len: usize,
}

#[derive(Debug)]
struct Hole {
    /// The text since the hole before.
    lead: Box<str>,
    name: Box<str>,
    variable: Variable,
    place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// Outside quotes.
    Value,
    /// In a string of a JSON template.
    String,
    /// In a template that is nothing but strings.
    Text,
}

impl Template {
    pub(super) fn compile(text: &str, declared: &Declared<'_>) -> Result<Self, TransformError> {
        let is_text = text.trim_ascii_start().starts_with('"');
        let quoted = if is_text { Place::Text } else { Place::String };
        let mut holes = Vec::new();
        // The template with `[]` for each hole outside a string. That is as short as any
        // placeholder, so errors keep their columns, and it joins with no token beside it.
        let mut sample = text.to_owned();
        let mut literal_start = 0;
        // The end of the string that `at` is in.
        let mut close = None;
        let mut at = 0;
        while let Some(&byte) = text.as_bytes().get(at) {
            match byte {
                b'"' if close == Some(at) => close = None,
                b'"' => close = Some(json::closing_quote(text.as_bytes(), at + 1)),
                b'\\' if close.is_some() => at += 1,
                b'<' if let Some(name) = placeholder(&text[at..]) => {
                    let end = at + name.len() + 2;
                    let after = text.get(close.map_or(end, |close| close + 1)..).unwrap_or("");
                    let variable = Variable::named(name, declared)?;
                    if !is_text && after.trim_ascii_start().starts_with(':') {
                        return Err(TransformError::PlaceholderInKey(name.into()));
                    }
                    if close.is_none() {
                        sample.replace_range(at..end, &format!("{:1$}", "[]", end - at));
                    }
                    let place = if close.is_some() { quoted } else { Place::Value };
                    let lead = text[literal_start..at].into();
                    holes.push(Hole { lead, name: name.into(), variable, place });
                    (literal_start, at) = (end, end - 1);
                }
                _ => {}
            }
            at += 1;
        }
        let checked = if is_text { check_strings(&sample) } else { json::check(&sample) };
        checked.map_err(TransformError::TemplateNotJson)?;

        let tail: Box<str> = text[literal_start..].into();
        let literal_len = holes.iter().map(|hole| hole.lead.len()).sum::<usize>() + tail.len();
        Ok(Self { holes: holes.into(), tail, literal_len })
    }

    /// Room for a payload whose values are about as long as an id.
    pub(super) fn likely_len(&self) -> usize {
        self.literal_len + 40 * self.holes.len()
    }

    pub(super) fn render(
        &self,
        root: Value<'_>,
        context: &Context<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), RenderError> {
        let (start, limit) = (out.len(), root.raw().len() + MAX_GROWTH);
        for hole in &self.holes {
            out.extend_from_slice(hole.lead.as_bytes());
            let value = hole.variable.json(root, context);
            match (hole.place, &*value) {
                (Place::Value, _) => json::compact(&value, out),
                (Place::String, [b'{' | b'[', inside @ ..]) if inside.contains(&b'"') => {
                    return Err(RenderError::ContainerInString(hole.name.clone()));
                }
                (Place::String | Place::Text, _) => json::unquoted(&value, out),
            }
            if out.len() - start > limit {
                return Err(RenderError::TooLarge(limit));
            }
        }
        out.extend_from_slice(self.tail.as_bytes());
        Ok(())
    }
}

/// The name of the placeholder that `text` starts with.
fn placeholder(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let (name, end) = rest.split_at(rest.find(['<', '>'])?);
    (end.starts_with('>') && variable::is_name(name)).then_some(name)
}

/// Checks that `text` is JSON strings, one after another.
fn check_strings(text: &str) -> Result<(), serde_json::Error> {
    serde_json::Deserializer::from_str(text)
        .into_iter::<String>()
        .try_for_each(|line| line.map(drop))
}
