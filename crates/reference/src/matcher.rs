//! The matchers that a pattern lists for a path, and the leaves that each accepts.

use std::ops::{Bound, RangeBounds};

use regex::Regex;

use crate::{
    Dialect, Invalid, Json,
    address::Block,
    decimal::Decimal,
    ignore_case, require,
    wildcard::{Wildcard, check_complexity},
};

const MAX_NESTING: usize = 32;
const MAX_REGEX_BYTES: usize = 8192;

#[derive(Clone, Debug)]
pub(crate) enum Matcher {
    /// A string, a boolean or null.
    Equals(Json),
    Range(Bound<Decimal>, Bound<Decimal>),
    Prefix(String),
    Suffix(String),
    EqualsIgnoreCase(String),
    PrefixIgnoreCase(String),
    SuffixIgnoreCase(String),
    Wildcard(Wildcard),
    Cidr(Block),
    Exists(bool),
    NoneOf(Vec<Matcher>),
    Contains(String),
    Regex(Regex),
    AllOf(Vec<Matcher>),
    Not(Box<Matcher>),
}

impl Matcher {
    pub(crate) fn accepts(&self, leaf: &Json) -> bool {
        match (self, leaf) {
            (Self::Equals(value), _) => value == leaf,
            (Self::Exists(wanted), _) => *wanted,
            (Self::NoneOf(matchers), _) => !matchers.iter().any(|m| m.accepts(leaf)),
            (Self::Range(low, high), Json::Number(number)) => {
                (low.as_ref(), high.as_ref()).contains(&Decimal::parse(number))
            }
            (Self::Prefix(s), Json::String(text)) => text.starts_with(s),
            (Self::Suffix(s), Json::String(text)) => text.ends_with(s),
            (Self::EqualsIgnoreCase(s), Json::String(text)) => ignore_case::equals(s, text),
            (Self::PrefixIgnoreCase(s), Json::String(text)) => ignore_case::is_prefix(s, text),
            (Self::SuffixIgnoreCase(s), Json::String(text)) => ignore_case::is_suffix(s, text),
            (Self::Wildcard(wildcard), Json::String(text)) => wildcard.accepts(text),
            (Self::Cidr(block), Json::String(text)) => block.holds(text),
            (Self::Contains(s), Json::String(text)) => text.contains(s),
            (Self::Regex(regex), Json::String(text)) => regex.is_match(text),
            (Self::AllOf(matchers), _) => matchers.iter().all(|m| m.accepts(leaf)),
            (Self::Not(matcher), _) => !matcher.accepts(leaf),
            _ => false,
        }
    }

    /// How deep `all-of` and `not` nest in it.
    fn nesting(&self) -> usize {
        match self {
            Self::AllOf(matchers) => 1 + matchers.iter().map(Self::nesting).max().unwrap_or(0),
            Self::Not(matcher) => 1 + matcher.nesting(),
            _ => 0,
        }
    }

    fn exactly(number: Decimal) -> Self {
        Self::Range(Bound::Included(number.clone()), Bound::Included(number))
    }
}

pub(crate) fn parse_list(items: &[Json], dialect: Dialect) -> Result<Vec<Matcher>, Invalid> {
    require(!items.is_empty(), "an empty list")?;
    let list: Vec<Matcher> = items.iter().map(parse).collect::<Result<_, _>>()?;
    if dialect == Dialect::Aws {
        check_for_aws(&list)?;
    }
    Ok(list)
}

fn check_for_aws(list: &[Matcher]) -> Result<(), Invalid> {
    let mut wildcards = Vec::new();
    for matcher in list {
        match matcher {
            Matcher::Wildcard(wildcard) => wildcards.push(wildcard),
            Matcher::NoneOf(excluded) => excluded.chunks(1).try_for_each(check_for_aws)?,
            Matcher::Cidr(block) => require(!block.is_one_address(), "a block of one address")?,
            Matcher::Contains(_) | Matcher::Regex(_) | Matcher::AllOf(_) | Matcher::Not(_) => {
                return Err("an operator of the extended dialect");
            }
            _ => {}
        }
    }
    check_complexity(&wildcards)
}

fn parse(item: &Json) -> Result<Matcher, Invalid> {
    match item {
        Json::Array(_) => Err("a list inside a list"),
        Json::Object(_) => sole_member(item).and_then(|(name, operand)| operator(name, operand)),
        Json::Number(number) => Ok(Matcher::exactly(Decimal::parse(number))),
        Json::String(_) | Json::Bool(_) | Json::Null => Ok(Matcher::Equals(item.clone())),
    }
}

fn operator(name: &str, operand: &Json) -> Result<Matcher, Invalid> {
    Ok(match (name, operand) {
        ("exactly", Json::String(_)) => Matcher::Equals(operand.clone()),
        ("prefix", Json::String(s)) => Matcher::Prefix(s.clone()),
        ("suffix", Json::String(s)) => Matcher::Suffix(s.clone()),
        ("prefix", _) => Matcher::PrefixIgnoreCase(ignoring_case(operand)?),
        ("suffix", _) => Matcher::SuffixIgnoreCase(ignoring_case(operand)?),
        ("equals-ignore-case", Json::String(s)) => Matcher::EqualsIgnoreCase(s.clone()),
        ("wildcard", Json::String(s)) => Matcher::Wildcard(Wildcard::parse(s)?),
        ("numeric", Json::Array(terms)) => numeric(terms)?,
        ("cidr", Json::String(s)) => Matcher::Cidr(Block::parse(s).ok_or("not a CIDR block")?),
        ("exists", Json::Bool(wanted)) => Matcher::Exists(*wanted),
        ("anything-but", Json::Object(_)) => Matcher::NoneOf(excluded_forms(operand)?),
        ("anything-but", _) => Matcher::NoneOf(excluded_values(one_or_more(operand)?)?),
        ("contains", Json::String(s)) => Matcher::Contains(s.clone()),
        ("regex", Json::String(s)) if s.len() <= MAX_REGEX_BYTES => {
            Matcher::Regex(Regex::new(s).map_err(|_| "not a regular expression")?)
        }
        ("all-of", Json::Array(items)) if !items.is_empty() => {
            Matcher::AllOf(items.iter().map(nested).collect::<Result<_, _>>()?)
        }
        ("not", _) => Matcher::Not(Box::new(nested(operand)?)),
        _ => return Err("an unknown operator, or an operand of the wrong type"),
    })
}

fn nested(item: &Json) -> Result<Matcher, Invalid> {
    let matcher = parse(item)?;
    require(!matches!(matcher, Matcher::Exists(_)), "exists inside all-of or not")?;
    require(matcher.nesting() < MAX_NESTING, "nested too deep")?;
    Ok(matcher)
}

fn ignoring_case(operand: &Json) -> Result<String, Invalid> {
    match sole_member(operand)? {
        ("equals-ignore-case", Json::String(s)) => Ok(s.clone()),
        _ => Err("expected equals-ignore-case and a string"),
    }
}

fn numeric(terms: &[Json]) -> Result<Matcher, Invalid> {
    use Bound::{Excluded, Included, Unbounded};
    let lower = |sign: &str, n| match sign {
        ">" => Ok(Excluded(n)),
        ">=" => Ok(Included(n)),
        _ => Err("expected > or >="),
    };
    let upper = |sign: &str, n| match sign {
        "<" => Ok(Excluded(n)),
        "<=" => Ok(Included(n)),
        _ => Err("expected < or <="),
    };
    Ok(match terms {
        [Json::String(sign), n] => match sign.as_str() {
            "=" => Matcher::exactly(number(n)?),
            ">" | ">=" => Matcher::Range(lower(sign, number(n)?)?, Unbounded),
            _ => Matcher::Range(Unbounded, upper(sign, number(n)?)?),
        },
        [Json::String(above), low, Json::String(below), high] => {
            let (low, high) = (number(low)?, number(high)?);
            require(low < high, "the lower bound is not below the upper")?;
            Matcher::Range(lower(above, low)?, upper(below, high)?)
        }
        _ => return Err("expected one or two comparisons"),
    })
}

fn excluded_values(values: &[Json]) -> Result<Vec<Matcher>, Invalid> {
    if values.iter().all(|value| value.as_str().is_some()) {
        Ok(values.iter().cloned().map(Matcher::Equals).collect())
    } else {
        values.iter().map(|n| number(n).map(Matcher::exactly)).collect()
    }
}

fn excluded_forms(operand: &Json) -> Result<Vec<Matcher>, Invalid> {
    let (name, operands) = sole_member(operand)?;
    let exclude = |operand: &Json| {
        let matcher = operator(name, operand)?;
        match &matcher {
            Matcher::Prefix(s) | Matcher::Suffix(s) => require(!s.is_empty(), "an empty affix")?,
            Matcher::Wildcard(_) | Matcher::EqualsIgnoreCase(_) => {}
            _ => return Err("anything-but cannot take this operator"),
        }
        Ok(matcher)
    };
    one_or_more(operands)?.iter().map(exclude).collect()
}

fn number(operand: &Json) -> Result<Decimal, Invalid> {
    match operand {
        Json::Number(text) => Decimal::parse_operand(text).ok_or("binary64 cannot carry this"),
        _ => Err("expected a number"),
    }
}

fn one_or_more(operand: &Json) -> Result<&[Json], Invalid> {
    match operand {
        Json::Array(items) if items.is_empty() => Err("an empty list"),
        Json::Array(items) => Ok(items),
        _ => Ok(std::slice::from_ref(operand)),
    }
}

fn sole_member(object: &Json) -> Result<(&str, &Json), Invalid> {
    match object.members() {
        [(key, value)] => Ok((key, value)),
        _ => Err("expected an object with one key"),
    }
}
