//! Reads a list of matchers.

use std::borrow::Cow;

use shiwake_scanner::{Kind, Value};

use super::error::{shown, shown_text};
use super::{PatternError, complexity};
use crate::condition::{
    Anchor, Decimal, Domain, IgnoreCase, Interval, Leaf, Literal, Test, Wildcard,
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

type Result<T> = std::result::Result<T, PatternError>;

/// Returns the test that a list makes of a leaf, and whether it has `{"exists":false}`.
pub(super) fn read(list: Value<'_>) -> Result<(Test, bool)> {
    if list.elements().next().is_none() {
        return Err(PatternError::at(
            list,
            r#"an empty list matches nothing; give a value, or [{"exists":true}]"#,
        ));
    }
    let mut matchers = Matchers::default();
    for matcher in list.elements() {
        matchers.add(matcher)?;
    }
    let allows_absence = matchers.allows_absence;
    Ok((matchers.finish(list)?, allows_absence))
}

#[derive(Default)]
struct Matchers {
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
                let block = cidr(&string(&name, operand)?)
                    .map_err(|cause| PatternError::at(operand, cause))?;
                self.tests.push(Test::Within(block));
            }
            "exists" => match operand.kind() {
                Kind::True => self.tests.push(Test::Always),
                Kind::False => self.allows_absence = true,
                _ => return Err(needs(&name, "true or false, without quotes", operand)),
            },
            "anything-but" => self.tests.push(Test::Not(Box::new(excluded(operand)?))),
            _ => return Err(PatternError::at(matcher, unknown_operator(&name))),
        }
        Ok(())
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
                if !self.wildcards.contains(&wildcard) {
                    self.wildcards.push(wildcard);
                }
            }
            _ => self.tests.push(Test::IgnoreCase(IgnoreCase::new(Anchor::Whole, &text))),
        }
        Ok(())
    }

    /// Checks the wildcards so far together, and turns them into the simplest tests.
    fn settle_wildcards(&mut self, place: Value<'_>) -> Result<()> {
        if complexity::exceeds_limit(&self.wildcards) {
            let limit = complexity::LIMIT;
            let message = format!(
                "wildcard complexity is above {limit}; use fewer *, or fewer wildcards in one list"
            );
            return Err(PatternError::at(place, message));
        }
        for wildcard in self.wildcards.drain(..) {
            match &*wildcard.pieces {
                [whole] => self.literals.push(Literal::new(Leaf::string(whole))),
                [first, last] if last.is_empty() => {
                    self.tests.push(Test::Affix(Anchor::Start, first.clone()))
                }
                [first, last] if first.is_empty() => {
                    self.tests.push(Test::Affix(Anchor::End, last.clone()))
                }
                _ => self.tests.push(Test::Wildcard(wildcard)),
            }
        }
        Ok(())
    }

    fn finish(mut self, place: Value<'_>) -> Result<Test> {
        self.settle_wildcards(place)?;
        Ok(Test::any_of(self.literals, self.tests))
    }
}

/// The test whose opposite an `anything-but` is.
fn excluded(operand: Value<'_>) -> Result<Test> {
    const NAME: &str = "anything-but";
    let mut matchers = Matchers::default();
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

fn cidr(text: &str) -> std::result::Result<Interval, String> {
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
    if bits >= width {
        return Err(format!(
            r#""cidr" needs fewer than {width} bits; for one address write {address:?} as a plain string"#
        ));
    }
    Ok(match (u128::MAX >> bits).cast_signed() {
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

fn unknown_operator(name: &str) -> String {
    let letters = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    match OPERATORS.iter().find(|operator| letters(operator) == letters(name)) {
        Some(operator) => format!("unknown operator {}; write {operator:?}", shown_text(name)),
        None => format!(
            "unknown operator {}; for a nested field remove the [ ] around its object, or use one of {}",
            shown_text(name),
            OPERATORS.join(", ")
        ),
    }
}
