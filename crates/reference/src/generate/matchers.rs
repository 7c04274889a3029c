//! Matchers drawn around a leaf, so that they accept it or nearly do.

use fastrand::Rng;

use super::{
    expressions, object, one_in, pick, pick_word, several,
    values::{self, Values},
};
use crate::{Json, address::Block, decimal::Decimal};

/// A kind of matcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// A plain value, or `exactly`.
    Exact,
    /// `prefix`.
    Prefix,
    /// `suffix`.
    Suffix,
    /// `wildcard`.
    Wildcard,
    /// `equals-ignore-case`, alone or inside `prefix` or `suffix`.
    IgnoreCase,
    /// `numeric`.
    Range,
    /// `cidr`.
    Cidr,
    /// `anything-but`, in all its forms.
    AnythingBut,
    /// `exists`, true or false.
    Exists,
    /// `contains`.
    Contains,
    /// `regex`.
    Regex,
    /// `all-of`.
    AllOf,
    /// `not`.
    Not,
}

impl Operator {
    pub(super) const ALL: [Self; 9] = [
        Self::Exact,
        Self::Prefix,
        Self::Suffix,
        Self::Wildcard,
        Self::IgnoreCase,
        Self::Range,
        Self::Cidr,
        Self::AnythingBut,
        Self::Exists,
    ];

    pub(super) const EXTENSIONS: [Self; 4] = [Self::Contains, Self::Regex, Self::AllOf, Self::Not];

    pub(super) fn natural_values(self) -> Values {
        match self {
            Self::Exact | Self::AnythingBut | Self::Exists | Self::AllOf | Self::Not => Values::Any,
            Self::Prefix | Self::Suffix | Self::Wildcard | Self::Contains => Values::Words,
            Self::IgnoreCase | Self::Regex => Values::Cased,
            Self::Range => Values::Numbers,
            Self::Cidr => Values::Addresses,
        }
    }

    /// Whether this operator can accept a leaf of this type.
    pub(super) fn suits(self, leaf: &Json) -> bool {
        match self {
            Self::Exact | Self::AnythingBut | Self::Exists | Self::AllOf | Self::Not => true,
            Self::Range => matches!(leaf, Json::Number(_)),
            Self::Cidr => leaf.as_str().is_some_and(is_address),
            _ => leaf.as_str().is_some(),
        }
    }

    pub(super) fn around(self, rng: &mut Rng, leaf: &Json) -> Json {
        let text = text_of(leaf);
        match (self, leaf) {
            (Self::Exact, Json::Number(number)) => Json::Number(values::respell(rng, number)),
            (Self::Exact, _) if one_in(rng, 10) => object("exactly", Json::String(text)),
            (Self::Exact, _) => leaf.clone(),
            (Self::Prefix, _) => object("prefix", operand(rng, "prefix", &text)),
            (Self::Suffix, _) => object("suffix", operand(rng, "suffix", &text)),
            (Self::Wildcard, _) => object("wildcard", operand(rng, "wildcard", &text)),
            (Self::IgnoreCase, _) => ignore_case(rng, &text),
            (Self::Range, _) => object("numeric", comparisons(rng, leaf)),
            (Self::Cidr, _) => object("cidr", block(rng, text)),
            (Self::AnythingBut, _) => object("anything-but", excluded(rng, leaf)),
            (Self::Exists, _) => object("exists", Json::Bool(rng.bool())),
            (Self::Contains, _) => object("contains", operand(rng, "contains", &text)),
            (Self::Regex, _) => object("regex", Json::String(expressions::around(rng, &text))),
            (Self::AllOf, _) => {
                object("all-of", Json::Array(several(rng, (1, 3), |rng| nested(rng, leaf))))
            }
            (Self::Not, _) => object("not", nested(rng, leaf)),
        }
    }
}

/// A matcher for the inside of `all-of` or `not`.
fn nested(rng: &mut Rng, leaf: &Json) -> Json {
    let operators = Operator::ALL.into_iter().chain(Operator::EXTENSIONS);
    let suitable: Vec<_> = operators.filter(|&o| o != Operator::Exists && o.suits(leaf)).collect();
    match *pick(rng, &suitable) {
        Operator::Cidr if one_in(rng, 3) => {
            let address = text_of(leaf);
            object("cidr", Json::String(format!("{address}/{}", width(&address))))
        }
        operator => operator.around(rng, leaf),
    }
}

/// A string's content. Other leaves give their spelling, which string operators must not accept.
fn text_of(leaf: &Json) -> String {
    match leaf {
        Json::String(text) | Json::Number(text) => text.clone(),
        Json::Bool(value) => value.to_string(),
        _ => "null".to_owned(),
    }
}

/// An operand with which the string operator `name` is likely to accept `text`.
fn operand(rng: &mut Rng, name: &str, text: &str) -> Json {
    let chars: Vec<char> = text.chars().collect();
    let kept = rng.usize(..=chars.len()).max(rng.usize(..=chars.len()));
    Json::String(match name {
        "prefix" => chars[..kept].iter().collect(),
        "suffix" => chars[chars.len() - kept..].iter().collect(),
        "contains" => chars[rng.usize(..=kept)..kept].iter().collect(),
        "wildcard" => wildcard(rng, &chars),
        _ => recase(rng, text),
    })
}

/// Puts stars in place of some runs. Now and then the literals around a star overlap.
fn wildcard(rng: &mut Rng, chars: &[char]) -> String {
    let escape = |c: &char| match c {
        '*' | '\\' => format!("\\{c}"),
        _ => c.to_string(),
    };
    let stars = *pick(rng, &[0, 1, 1, 2, 2, 2, 3, 4]);
    let mut cuts: Vec<usize> = (0..2 * stars).map(|_| rng.usize(..=chars.len())).collect();
    cuts.extend([0, chars.len()]);
    cuts.sort_unstable();
    let mut pieces: Vec<String> = Vec::new();
    for (index, cut) in cuts.chunks(2).enumerate() {
        let start = cut[0].saturating_sub(usize::from(one_in(rng, 8)));
        let is_end = index == 0 || index == stars;
        if is_end && one_in(rng, 3) {
            pieces.push(String::new());
        } else if is_end || start < cut[1] {
            pieces.push(chars[start..cut[1]].iter().map(escape).collect());
        }
    }
    pieces.join("*")
}

fn recase(rng: &mut Rng, text: &str) -> String {
    let recased = text.chars().map(|c| match rng.u32(..4) {
        0 => c.to_lowercase().collect(),
        1 => c.to_uppercase().collect(),
        _ => c.to_string(),
    });
    let recased: String = recased.collect();
    // No mapping leads to these operands from the strings that they accept.
    let (plain, special) = *pick(
        rng,
        &[("SS", "ß"), ("S", "ſ"), ("k", "\u{212a}"), ("i\u{307}", "İ"), ("I", "ı"), ("FI", "ﬁ")],
    );
    if rng.bool() { recased.replace(plain, special) } else { recased }
}

fn ignore_case(rng: &mut Rng, text: &str) -> Json {
    let recased = recase(rng, text);
    match pick_word(rng, "whole whole prefix suffix") {
        "whole" => object("equals-ignore-case", Json::String(recased)),
        end => object(end, object("equals-ignore-case", operand(rng, end, &recased))),
    }
}

/// A valid numeric operand: often the binary64 nearest to the leaf, or one close to it.
fn bound(rng: &mut Rng, leaf: &Json) -> String {
    let number = match leaf {
        Json::Number(number) if !one_in(rng, 4) => number.clone(),
        _ => values::number(rng),
    };
    let nearest: f64 = number.parse().expect("a JSON number");
    let moved = match rng.u32(..8) {
        0 => nearest.next_up(),
        1 => nearest.next_down(),
        2..5 => nearest + f64::from(rng.i8(-5..=5)),
        _ => nearest,
    };
    let finite = moved.clamp(f64::MIN, f64::MAX);
    values::respell(rng, &format!("{finite:?}"))
}

fn comparisons(rng: &mut Rng, leaf: &Json) -> Json {
    let mut bounds = [bound(rng, leaf), bound(rng, leaf)];
    bounds.sort_by_key(|bound| Decimal::parse(bound));
    let distinct = Decimal::parse(&bounds[0]) != Decimal::parse(&bounds[1]);
    let signs = if distinct && !one_in(rng, 4) { &["> >=", "< <="][..] } else { &["= < <= > >="] };
    let terms = signs.iter().zip(bounds).flat_map(|(signs, bound)| {
        [Json::String(pick_word(rng, signs).to_owned()), Json::Number(bound)]
    });
    Json::Array(terms.collect())
}

fn is_address(text: &str) -> bool {
    Block::parse(&format!("{text}/0")).is_some()
}

fn block(rng: &mut Rng, mut address: String) -> Json {
    while !is_address(&address) {
        address = values::address(rng);
    }
    Json::String(format!("{address}/{}", rng.u32(..width(&address))))
}

fn width(address: &str) -> u32 {
    if address.contains(':') { 128 } else { 32 }
}

fn excluded(rng: &mut Rng, leaf: &Json) -> Json {
    let name = pick_word(rng, "value value value prefix suffix equals-ignore-case wildcard");
    let most = *pick(rng, &[1, 1, 3, 20]);
    let mut items: Vec<Json> = several(rng, (1, most), |rng| {
        let text = text_of(&if rng.bool() { leaf.clone() } else { Values::Words.draw(rng) });
        match (name, leaf) {
            ("value", Json::Number(_)) => Json::Number(bound(rng, leaf)),
            ("value", _) => Json::String(text),
            _ => operand(rng, name, &text),
        }
    });
    let items = if items.len() == 1 && rng.bool() { items.remove(0) } else { Json::Array(items) };
    if name == "value" { items } else { object(name, items) }
}
