//! Templates: literal text with holes, each of which knows whether it lies inside a string.
//!
//! Compiling proves that the text is JSON whatever fills the holes: one outside a string stands
//! where any value may, and one inside gets only characters that are valid there.

use std::borrow::Cow;

use super::{RenderError, TransformError, json};

/// How much larger than its event a payload may be. No AWS target takes more, and without a bound a
/// template could repeat a large event thousands of times.
const MAX_GROWTH: usize = 10 << 20;

#[derive(Debug)]
pub(super) struct Template<V> {
    holes: Box<[Hole<V>]>,
    /// The text after the last hole.
    tail: Box<str>,
    literal_len: usize,
}

#[derive(Debug)]
struct Hole<V> {
    /// The text since the hole before.
    lead: Box<str>,
    name: Box<str>,
    variable: V,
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
    /// In a template that is not JSON at all.
    Free,
}

/// The variable that `<name>` stands for, or `None` if that is only text.
pub(super) type Lookup<'a, V> = &'a dyn Fn(&str) -> Option<Result<V, TransformError>>;

impl<V> Template<V> {
    pub(super) fn compile(text: &str, lookup: Lookup<'_, V>) -> Result<Self, TransformError> {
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
                b'<' if let Some((name, variable)) = placeholder(&text[at..], lookup) => {
                    let end = at + name.len() + 2;
                    let after = text.get(close.map_or(end, |close| close + 1)..).unwrap_or("");
                    let variable = variable?;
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
        Ok(Self::new(holes, &text[literal_start..]))
    }

    /// A template in which quotes mean nothing, and strings go in unescaped.
    pub(super) fn free_text(text: &str, lookup: Lookup<'_, V>) -> Result<Self, TransformError> {
        let (mut holes, mut literal_start) = (Vec::new(), 0);
        for (at, _) in text.match_indices('<') {
            if let Some((name, variable)) = placeholder(&text[at..], lookup) {
                let lead = text[literal_start..at].into();
                holes.push(Hole {
                    lead,
                    name: name.into(),
                    variable: variable?,
                    place: Place::Free,
                });
                literal_start = at + name.len() + 2;
            }
        }
        Ok(Self::new(holes, &text[literal_start..]))
    }

    fn new(holes: Vec<Hole<V>>, tail: &str) -> Self {
        let literal_len = holes.iter().map(|hole| hole.lead.len()).sum::<usize>() + tail.len();
        Self { holes: holes.into(), tail: tail.into(), literal_len }
    }

    /// Room for a payload whose values are about as long as an id.
    pub(super) fn likely_len(&self) -> usize {
        self.literal_len + 40 * self.holes.len()
    }

    /// `json_of` gives a variable's value. `input_len` is the size of what it reads from.
    pub(super) fn render<'a>(
        &self,
        input_len: usize,
        json_of: impl Fn(&V) -> Cow<'a, [u8]>,
        out: &mut Vec<u8>,
    ) -> Result<(), RenderError> {
        let (start, limit) = (out.len(), input_len + MAX_GROWTH);
        for hole in &self.holes {
            out.extend_from_slice(hole.lead.as_bytes());
            let value = json_of(&hole.variable);
            match (hole.place, &*value) {
                (Place::Free, [b'"', ..]) => json::unescaped(&value, out),
                (Place::Value | Place::Free, _) => json::compact(&value, out),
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

/// The name and variable of the placeholder that `text` starts with.
fn placeholder<'a, V>(
    text: &'a str,
    lookup: Lookup<'_, V>,
) -> Option<(&'a str, Result<V, TransformError>)> {
    let rest = text.strip_prefix('<')?;
    let (name, end) = rest.split_at(rest.find(['<', '>'])?);
    end.starts_with('>').then(|| Some((name, lookup(name)?))).flatten()
}

/// Checks that `text` is JSON strings, one after another.
fn check_strings(text: &str) -> Result<(), serde_json::Error> {
    serde_json::Deserializer::from_str(text)
        .into_iter::<String>()
        .try_for_each(|line| line.map(drop))
}
