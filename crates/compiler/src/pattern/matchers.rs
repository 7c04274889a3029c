//! Reads a list of matchers.

use std::borrow::Cow;

use shiwake_scanner::{Kind, Value};

use super::error::{shown, shown_text};
use super::{Dialect, PatternError, complexity};
use crate::HeapSize;
use crate::condition::{
    Anchor, Decimal, Domain, Expression, IgnoreCase, Interval, Leaf, Literal, Test, Wildcard,
};

pub(super) const OPERATORS: [&str; 9] = [
    "anything-but",
    "cidr",
    "equals-ignore-case",
    "exactly",
    "exists",
    "numeric",
    "prefix",
    "suffix",
    "wildcard",
];

/// The operators that only the `extended` dialect has.
const EXTENSIONS: [&str; 4] = ["all-of", "contains", "not", "regex"];

/// How deep `all-of` and `not` may nest. Tests run by recursion.
const MAX_NESTING: usize = 32;
/// For all matchers of a pattern. Only regular expressions can come near it.
const MAX_COMPILED_BYTES: usize = 64 << 20;

type Result<T> = std::result::Result<T, PatternError>;

/// Returns the test that a list makes of a leaf, and whether it has `{"exists":false}`.
pub(super) fn read(list: Value<'_>, dialect: Dialect) -> Result<(Test, bool)> {
    if list.elements().next().is_none() {
        return Err(PatternError::at(
            list,
            r#"an empty list matches nothing; give a value, or [{"exists":true}]"#,
        ));
    }
    let mut matchers = Matchers { dialect, ..Matchers::default() };
    for matcher in list.elements() {
        matchers.add(matcher)?;
    }
    let allows_absence = matchers.allows_absence;
    Ok((matchers.finish(list)?, allows_absence))
}

pub(super) fn check_compiled_size(bytes: usize, place: Value<'_>) -> Result<()> {
    if bytes <= MAX_COMPILED_BYTES {
        return Ok(());
    }
    let limit = MAX_COMPILED_BYTES >> 20;
    Err(PatternError::at(place, format!("the pattern compiles to more than {limit} MiB")))
}

#[derive(Default)]
struct Matchers {
    dialect: Dialect,
    /// How many `all-of` and `not` enclose them.
    depth: usize,
    /// What the list's regular expressions have taken so far.
    compiled_bytes: usize,
    literals: Vec<Literal>,
    tests: Vec<Test>,
    wildcards: Vec<Wildcard>,
    allows_absence: bool,
}

impl Matchers {
    fn add(&mut self, matcher: Value<'_>) -> Result<()> {
        let text = matcher.as_str().unwrap_or_default();
        self.literals.push(Literal::new(match matcher.kind() {
            Kind::String => Leaf::string(text.as_bytes()),
            Kind::Number => Leaf::number(matcher.raw()),
            Kind::True => Leaf::TRUE,
            Kind::False => Leaf::FALSE,
            Kind::Null => Leaf::NULL,
            Kind::Object => return self.add_operator(matcher),
            Kind::Array => {
                return Err(PatternError::at(
                    matcher,
                    "a list cannot hold a list; remove the inner [ ]",
                ));
            }
        }));
        Ok(())
    }

    fn add_operator(&mut self, matcher: Value<'_>) -> Result<()> {
        let (name, operand) = only_member(matcher)?;
        match &*name {
            "exactly" => string(&name, operand).and_then(|_| self.add(operand))?,
            "prefix" | "suffix" if operand.kind() == Kind::Object => {
                let (inner, operand) = only_member(operand)?;
                if inner != "equals-ignore-case" {
                    let message = format!(
                        r#"{name:?} takes a string or {{"equals-ignore-case":…}}, found {}"#,
                        shown_text(&inner)
                    );
                    return Err(PatternError::at(operand, message));
                }
                let anchor = if name == "prefix" { Anchor::Start } else { Anchor::End };
                self.tests
                    .push(Test::IgnoreCase(IgnoreCase::new(anchor, &string(&inner, operand)?)));
            }
            "prefix" | "suffix" | "equals-ignore-case" | "wildcard" => {
                self.add_text(&name, operand)?
            }
            "numeric" => self.tests.push(Test::Within(numeric(operand)?)),
            "cidr" => {
                let block = cidr(&string(&name, operand)?, self.dialect)
                    .map_err(|cause| PatternError::at(operand, cause))?;
                self.tests.push(Test::Within(block));
            }
            "exists" if self.depth > 0 => {
                let message =
                    r#""exists" cannot be inside "all-of" or "not", which test one value"#;
                return Err(PatternError::at(matcher, message));
            }
            "exists" => match operand.kind() {
                Kind::True => self.tests.push(Test::Always),
                Kind::False => self.allows_absence = true,
                _ => return Err(needs(&name, "true or false, without quotes", operand)),
            },
            "anything-but" => {
                self.tests.push(Test::Not(Box::new(excluded(operand, self.dialect)?)))
            }
            name if EXTENSIONS.contains(&name) && self.dialect == Dialect::Aws => {
                let message =
                    format!(r#"AWS has no operator {name:?}; the "extended" dialect has it"#);
                return Err(PatternError::at(matcher, message));
            }
            "contains" => self.wildcards.push(Wildcard::containing(&string(&name, operand)?)),
            "regex" => self.add_expression(operand)?,
            "all-of" => {
                let tests = operand.elements().map(|matcher| self.nested(matcher));
                let tests: Box<[Test]> = tests.collect::<Result<_>>()?;
                if tests.is_empty() {
                    return Err(needs(&name, "a list of one or more matchers", operand));
                }
                self.tests.push(Test::All(tests));
            }
            "not" => {
                let test = self.nested(operand)?;
                self.tests.push(Test::Not(Box::new(test)));
            }
            _ => return Err(PatternError::at(matcher, unknown_operator(&name, self.dialect))),
        }
        Ok(())
    }

    /// The test of one matcher inside `all-of` or `not`.
    fn nested(&mut self, matcher: Value<'_>) -> Result<Test> {
        let Self { dialect, depth, compiled_bytes, .. } = *self;
        if depth == MAX_NESTING {
            let message = format!(r#""all-of" and "not" nest more than {MAX_NESTING} deep"#);
            return Err(PatternError::at(matcher, message));
        }
        let mut inner = Self { dialect, depth: depth + 1, compiled_bytes, ..Self::default() };
        inner.add(matcher)?;
        self.compiled_bytes = inner.compiled_bytes;
        inner.finish(matcher)
    }

    fn add_expression(&mut self, operand: Value<'_>) -> Result<()> {
        let tests = Expression::compile(&string("regex", operand)?).map_err(|cause| {
            PatternError::at(operand, format!("invalid regular expression: {cause}"))
        })?;
        self.compiled_bytes += tests.iter().map(Test::heap_size).sum::<usize>();
        tests.into_iter().for_each(|test| self.add_test(test));
        check_compiled_size(self.compiled_bytes, operand)
    }

    /// Keeps all exact values in one set.
    fn add_test(&mut self, test: Test) {
        match test {
            Test::OneOf(set) => self.literals.extend_from_slice(set.literals()),
            test => self.tests.push(test),
        }
    }

    /// Adds one of the four operators that `anything-but` takes too.
    fn add_text(&mut self, name: &str, operand: Value<'_>) -> Result<()> {
        let text = string(name, operand)?;
        match name {
            "prefix" => self.tests.push(Test::Affix(Anchor::Start, text.as_bytes().into())),
            "suffix" => self.tests.push(Test::Affix(Anchor::End, text.as_bytes().into())),
            "wildcard" => {
                let wildcard =
                    Wildcard::parse(&text).map_err(|cause| PatternError::at(operand, cause))?;
                // A repeat adds no complexity. Only `aws` scores that, and its lists are short.
                if self.dialect == Dialect::Extended || !self.wildcards.contains(&wildcard) {
                    self.wildcards.push(wildcard);
                }
            }
            _ => self.tests.push(Test::IgnoreCase(IgnoreCase::new(Anchor::Whole, &text))),
        }
        Ok(())
    }

    /// Checks the wildcards so far together, and turns them into the simplest tests.
    fn settle_wildcards(&mut self, place: Value<'_>) -> Result<()> {
        if self.dialect == Dialect::Aws && complexity::exceeds_limit(&self.wildcards) {
            let limit = complexity::LIMIT;
            let message = format!(
                "wildcard complexity is above {limit}; use fewer *, or fewer wildcards in one list"
            );
            return Err(PatternError::at(place, message));
        }
        for wildcard in std::mem::take(&mut self.wildcards) {
            self.add_test(wildcard.into());
        }
        Ok(())
    }

    fn finish(mut self, place: Value<'_>) -> Result<Test> {
        self.settle_wildcards(place)?;
        Ok(Test::any_of(self.literals, self.tests))
    }
}

/// The test whose opposite an `anything-but` is.
fn excluded(operand: Value<'_>, dialect: Dialect) -> Result<Test> {
    const NAME: &str = "anything-but";
    let mut matchers = Matchers { dialect, ..Matchers::default() };
    if operand.kind() == Kind::Object {
        let (name, operand) = only_member(operand)?;
        if !matches!(&*name, "prefix" | "suffix" | "equals-ignore-case" | "wildcard") {
            let message = format!(
                "{NAME:?} takes prefix, suffix, equals-ignore-case or wildcard, found {}",
                shown_text(&name)
            );
            return Err(PatternError::at(operand, message));
        }
        for item in one_or_more(&name, operand)? {
            if item.raw() == br#""""# && matches!(&*name, "prefix" | "suffix") {
                return Err(PatternError::at(
                    item,
                    format!("{NAME:?} cannot take an empty {name}; every string has it"),
                ));
            }
            matchers.add_text(&name, item)?;
            matchers.settle_wildcards(item)?;
        }
    } else {
        let items = one_or_more(NAME, operand)?;
        for &item in &items {
            match item.kind() {
                Kind::String | Kind::Number if item.kind() != items[0].kind() => {
                    return Err(needs(NAME, "only strings or only numbers in one list", item));
                }
                Kind::String => {}
                Kind::Number => drop(number(NAME, item)?),
                _ => return Err(needs(NAME, "a string, a number or a list of them", item)),
            }
            matchers.add(item)?;
        }
    }
    matchers.finish(operand)
}

fn numeric(operand: Value<'_>) -> Result<Interval> {
    let compare = |sign: Value<'_>, bound: Value<'_>| {
        let name = sign.as_str().filter(|name| matches!(&**name, "=" | "<" | "<=" | ">" | ">="));
        let name = name.ok_or_else(|| needs("numeric", r#""=", "<", "<=", ">" or ">=""#, sign))?;
        if bound.kind() != Kind::Number {
            return Err(needs("numeric", &format!("a number after {name:?}"), bound));
        }
        // Keys of operands are even. The odd key beside one stands for the numbers nearest to it.
        let (Decimal(key), all) = (number("numeric", bound)?, Interval::NUMBERS);
        let interval = match &*name {
            "=" => Interval { low: key, high: key, ..all },
            "<" => Interval { high: key - 1, ..all },
            "<=" => Interval { high: key, ..all },
            ">" => Interval { low: key + 1, ..all },
            _ => Interval { low: key, ..all },
        };
        Ok((interval, key))
    };
    match operand.elements().collect::<Vec<_>>()[..] {
        [sign, bound] => Ok(compare(sign, bound)?.0),
        [low_sign, low, high_sign, high] => {
            let ((above, low), (below, high)) =
                (compare(low_sign, low)?, compare(high_sign, high)?);
            if above.high != i128::MAX || below.low != i128::MIN {
                Err(needs("numeric", r#"">" or ">=" first, then "<" or "<=""#, operand))
            } else if low >= high {
                Err(needs("numeric", "a lower bound below its upper bound", operand))
            } else {
                Ok(Interval { high: below.high, ..above })
            }
        }
        _ => Err(needs("numeric", r#"a list such as [">",0] or [">",0,"<=",5]"#, operand)),
    }
}

fn cidr(text: &str, dialect: Dialect) -> std::result::Result<Interval, String> {
    let malformed = || {
        format!(
            r#""cidr" needs a block such as "10.0.0.0/24" or "2001:db8::/32", found {}"#,
            shown_text(text)
        )
    };
    let (address, bits) = text.split_once('/').ok_or_else(malformed)?;
    let (domain, width) =
        if address.contains(':') { (Domain::Ipv6, 128) } else { (Domain::Ipv4, 32) };
    let point = domain.point(&Leaf::string(address.as_bytes())).ok_or_else(malformed)?;
    let bits: u32 = bits.parse().ok().filter(|_| !bits.starts_with('+')).ok_or_else(malformed)?;
    if bits >= width && dialect == Dialect::Aws {
        return Err(format!(
            r#""cidr" needs fewer than {width} bits; for one address write {address:?} as a plain string"#
        ));
    }
    if bits > width {
        return Err(format!(r#""cidr" needs at most {width} bits"#));
    }
    Ok(match u128::MAX.unbounded_shr(bits).cast_signed() {
        -1 => Interval { domain, ..Interval::NUMBERS },
        host => Interval { domain, low: point & !host, high: point | host },
    })
}

/// An operand of `numeric` or `anything-but`.
fn number(operator: &str, operand: Value<'_>) -> Result<Decimal> {
    let (decimal, _) = Decimal::read(operand.raw());
    if decimal.fits_binary64(&String::from_utf8_lossy(operand.raw())) {
        return Ok(decimal);
    }
    let what = "a number that a 64-bit float keeps (any 15 digits between 1e-307 and 1e308)";
    Err(needs(operator, what, operand))
}

fn string<'a>(operator: &str, operand: Value<'a>) -> Result<Cow<'a, str>> {
    operand.as_str().ok_or_else(|| needs(operator, "a string", operand))
}

fn one_or_more<'a>(operator: &str, operand: Value<'a>) -> Result<Vec<Value<'a>>> {
    let items =
        if operand.kind() == Kind::Array { operand.elements().collect() } else { vec![operand] };
    if items.is_empty() { Err(needs(operator, "at least one value", operand)) } else { Ok(items) }
}

fn only_member(object: Value<'_>) -> Result<(Cow<'_, str>, Value<'_>)> {
    let mut members = object.members();
    match (members.next(), members.next()) {
        (Some(member), None) => Ok(member),
        _ => Err(PatternError::at(
            object,
            r#"an operator's object needs exactly one key, as in {"prefix":"a"}"#,
        )),
    }
}

fn needs(operator: &str, what: &str, found: Value<'_>) -> PatternError {
    PatternError::at(found, format!("{operator:?} needs {what}, found {}", shown(found)))
}

fn unknown_operator(name: &str, dialect: Dialect) -> String {
    let extensions = if dialect == Dialect::Aws { &[][..] } else { &EXTENSIONS };
    let operators = [&OPERATORS, extensions].concat();
    let letters = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    match operators.iter().find(|operator| letters(operator) == letters(name)) {
        Some(operator) => format!("unknown operator {}; write {operator:?}", shown_text(name)),
        None => format!(
            "unknown operator {}; for a nested field remove the [ ] around its object, or use one of {}",
            shown_text(name),
            operators.join(", ")
        ),
    }
}
