//! Which records go on. The patterns run on the engine that rules use.

use shiwake_runtime::{Builder, EventError, Kind as Json, Matcher, RuleSet, Scanner, Value};

use crate::SettingsError;
use crate::source::Kind;
use crate::view::{Decoder, Plain, Shape};

const MAX_FILTERS: usize = 5;
const MAX_PATTERN: usize = 4096;

pub(crate) struct Filter {
    kind: Kind,
    /// `None` passes everything.
    patterns: Option<RuleSet<[Takes; 2]>>,
}

/// The shapes of a data field that a pattern can match. The engine alone would find a nested field
/// missing from plain text, and would compare binary data as base64.
#[derive(Clone, Copy)]
struct Takes {
    json: bool,
    plain: bool,
    binary: bool,
}

pub(crate) enum Choice {
    Passes,
    Fails,
    /// It fails, and its data is not of the shape that a pattern asks for.
    Misfits,
}

/// One task's use of a filter.
pub(crate) struct Sieve(Option<(Matcher<[Takes; 2]>, Decoder)>);

impl Filter {
    pub(crate) fn new(
        patterns: &[Box<str>],
        kind: Kind,
        engine: &Builder,
    ) -> Result<Self, SettingsError> {
        if patterns.len() > MAX_FILTERS {
            return Err(SettingsError::new("filters", format_args!("give {MAX_FILTERS} at most")));
        }
        let mut rules = Vec::new();
        for (index, pattern) in patterns.iter().enumerate() {
            let takes = check(pattern, kind, engine);
            let takes =
                takes.map_err(|why| SettingsError::new(format!("filters[{index}]"), why))?;
            rules.push((index.to_string(), pattern, takes));
        }
        let compiled = (!rules.is_empty()).then(|| engine.compile_with_values(rules));
        let patterns = compiled.transpose().map_err(|why| SettingsError::new("filters", why))?;
        Ok(Self { kind, patterns })
    }

    pub(crate) fn sieve(&self) -> Sieve {
        Sieve(self.patterns.as_ref().map(|patterns| (patterns.matcher(), Decoder::new(self.kind))))
    }
}

fn check(pattern: &str, kind: Kind, engine: &Builder) -> Result<[Takes; 2], String> {
    if pattern.chars().nth(MAX_PATTERN).is_some() {
        return Err(format!("a pattern has {MAX_PATTERN} characters at most"));
    }
    engine.compile([("", pattern)]).map_err(|refused| refused.errors()[0].kind().to_string())?;
    let mut scanner = Scanner::new();
    let document = scanner.scan(pattern.as_bytes()).map_err(|error| error.to_string())?;
    let takes = |field| Takes::of(document.root(), field);
    if let Some(field) = kind.json_only_field().filter(|field| !takes(field).json) {
        return Err(format!("{field:?} can only be matched as JSON, so it needs an object here"));
    }
    Ok([0, 1].map(|index| kind.data_fields().get(index).map_or(Takes::ANY, |field| takes(field))))
}

impl Takes {
    const ANY: Self = Self { json: true, plain: true, binary: true };
    const NONE: Self = Self { json: false, plain: false, binary: false };

    fn of(pattern: Value<'_>, field: &str) -> Self {
        let of_member = |(name, value): (_, Value<'_>)| match str::strip_prefix(name, field) {
            _ if name == "$or" => {
                let branches = value.elements().map(|branch| Self::of(branch, field));
                branches.fold(Self::NONE, |all, branch| all.join(branch, |a, b| a | b))
            }
            Some("") if value.kind() == Json::Array => Self { plain: true, ..Self::NONE },
            Some(rest) if rest.is_empty() || rest.starts_with('.') => {
                Self { json: true, ..Self::NONE }
            }
            _ => Self::ANY,
        };
        let members = Vec::from_iter(pattern.members());
        let members = members.iter().map(|(name, value)| of_member((&**name, *value)));
        members.fold(Self::ANY, |all, member| all.join(member, |a, b| a & b))
    }

    fn join(self, other: Self, join: fn(bool, bool) -> bool) -> Self {
        Self {
            json: join(self.json, other.json),
            plain: join(self.plain, other.plain),
            binary: join(self.binary, other.binary),
        }
    }

    fn fits(self, shape: Shape) -> bool {
        match shape {
            Shape::Absent => true,
            Shape::Json => self.json,
            Shape::Plain => self.plain,
            Shape::Binary => self.binary,
        }
    }
}

impl Sieve {
    /// Fails if the record is past the engine's limits.
    pub(crate) fn choose(&mut self, record: &[u8]) -> Result<Choice, EventError> {
        let Some((matcher, decoder)) = &mut self.0 else { return Ok(Choice::Passes) };
        let (view, shapes) = decoder.decode(record, Plain::Decoded)?;
        let fits = |takes: &[Takes; 2]| takes.iter().zip(shapes).all(|(it, shape)| it.fits(shape));
        if matcher.evaluate(view)?.values().any(fits) {
            return Ok(Choice::Passes);
        }
        let patterns = matcher.rules();
        let all_fit = patterns.ids().all(|id| fits(patterns.value(id)));
        Ok(if all_fit { Choice::Fails } else { Choice::Misfits })
    }
}
