//! Leaves, from vocabularies small enough that two draws often resemble each other.

use std::net::Ipv6Addr;

use fastrand::Rng;

use super::{one_in, pick, pick_word, several};
use crate::{Json, decimal::Decimal};

const SYLLABLES: &str =
    "a b a b ab A x / - . : * \\ \" \n \0 é 日本 😀 \u{fffd} img .png order- 1 true";

/// Letters whose case mappings are one-way, change the length, or leave ASCII.
const CASED: &str = "a A s S k K i I z @ ` [ { ß ẞ ss SS ſ \u{212a} İ ı i\u{307} Σ σ ς é É ǅ ǆ Ǆ \
    ŉ ʼN ﬁ FI ΐ ᾳ ΑΙ Ⱥ ⱥ µ Μ 𐐀 𐐨 \u{345} Straße Running";

/// Neighbours that binary64 or a 64-bit integer cannot tell apart, and the ends of their ranges.
const HARD_NUMBERS: &str = "0 0.1 0.10000000000000001 0.09999999999999999999999 0.3 \
    0.30000000000000004 1 1.00000000000000000000001 0.99999999999999999999999 9007199254740992 \
    9007199254740993 9007199254740994 9223372036854775807 9223372036854775808 1e19 \
    18446744073709551615 18446744073709551616 18446744073709551617 1e22 1e23 2e23 \
    123456789012345678901234567890 123456789012345678901234567891 5e9 4999999999.999999 1e308 \
    1.7976931348623157e308 1.7976931348623158e308 1e309 1e400 5e-324 4e-324 1e-400 \
    2.2250738585072014e-308 1e999999 1e-999999";

const NEAR_ADDRESSES: &str = "10.0.0 10.0.0.256 10.0.0.1.2 0010.0.0.1 10.0.0.1/8 10..0.1 +10.0.0.1 \
    10.0.0.1. ::ffff:10.0.0.1 ::00001 1::2::3 ::: :1 1: [::1] fe80::1%1 1:2:3:4:5:6:7 \
    1:2:3:4::5:6:7:8 1:2:3:4:5:6:7:: ::g :: 255.255.255.255 0.0.0.0";

#[derive(Clone, Copy)]
pub(super) enum Values {
    Any,
    /// As `Any`, with many long strings.
    Bulky,
    /// Whole numbers from zero.
    Below(u32),
    Words,
    Cased,
    Numbers,
    Addresses,
}

impl Values {
    pub(super) fn draw(self, rng: &mut Rng) -> Json {
        match self {
            Self::Below(end) => Json::Number(rng.u32(..end).to_string()),
            Self::Bulky if one_in(rng, 3) => Json::String(word(rng, SYLLABLES, 400)),
            _ if one_in(rng, 12) => {
                pick(rng, &[Json::Null, Json::Bool(true), Json::Bool(false)]).clone()
            }
            Self::Any | Self::Bulky => {
                let kinds =
                    [Self::Words, Self::Cased, Self::Numbers, Self::Addresses, Self::Below(3)];
                pick(rng, &kinds).draw(rng)
            }
            _ if one_in(rng, 20) => Self::Any.draw(rng),
            Self::Words => {
                let most = *pick(rng, &[2, 4, 4, 8, 50]);
                Json::String(word(rng, SYLLABLES, most))
            }
            Self::Cased => {
                let most = *pick(rng, &[2, 3, 3, 6, 30]);
                Json::String(word(rng, CASED, most))
            }
            Self::Numbers => Json::Number(number(rng)),
            Self::Addresses => Json::String(address(rng)),
        }
    }
}

/// Up to `most` syllables. Half the words use only the first few, and so repeat themselves.
fn word(rng: &mut Rng, syllables: &str, most: usize) -> String {
    let vocabulary = if rng.bool() { 8 } else { usize::MAX };
    let syllables: Vec<&str> = syllables.split(' ').take(vocabulary).collect();
    let least = usize::from(!one_in(rng, 8));
    several(rng, (least, most), |rng| *pick(rng, &syllables))
}

pub(super) fn number(rng: &mut Rng) -> String {
    let size = match rng.u32(..5) {
        0 => pick_word(rng, HARD_NUMBERS).to_owned(),
        1 => format!("{}.{}", rng.u32(..20), rng.u32(..100)),
        2 => rng.u32(..1000).to_string(),
        _ => rng.u32(..12).to_string(),
    };
    let sign = if one_in(rng, 4) { "-" } else { "" };
    respell(rng, &format!("{sign}{size}"))
}

/// The same number, often in another spelling.
pub(super) fn respell(rng: &mut Rng, number: &str) -> String {
    if rng.bool() {
        return number.to_owned();
    }
    let Decimal { sign, digits, exponent } = Decimal::parse(number);
    if sign == 0 {
        return pick_word(rng, "0 -0 0.0 -0.000 0e0 0E-7 0e999").to_owned();
    }
    let digits = digits + &"0".repeat(*pick(rng, &[0, 0, 1, 3, 25]));
    let point = rng.usize(..=digits.len());
    let mantissa = match digits.split_at(point) {
        ("", fraction) => format!("0.{fraction}"),
        (whole, "") => whole.to_owned(),
        (whole, fraction) => format!("{whole}.{fraction}"),
    };
    let suffix = match (exponent - point as i64, rng.u32(..3)) {
        (0, 0 | 1) => String::new(),
        (exponent, 0) => format!("e{exponent}"),
        (exponent, 1) => format!("E{exponent:+}"),
        (exponent, _) => format!("e{exponent:03}"),
    };
    format!("{}{mantissa}{suffix}", if sign < 0 { "-" } else { "" })
}

pub(super) fn address(rng: &mut Rng) -> String {
    let [a, b, c] = [(); 3].map(|()| *pick(rng, &[0, 0, 10, 128, 255]));
    let last = rng.u8(..);
    let groups = [(); 8].map(|()| *pick(rng, &[0, 0, 0, 1, 0xa00, 0xdb8, 0xffff]));
    match rng.u32(..10) {
        0 => pick_word(rng, NEAR_ADDRESSES).to_owned(),
        1 => format!("{a:03}.{b:02}.{c}.{last:03}"),
        2 => groups.map(|group| format!("{group:04X}")).join(":"),
        3..6 => Ipv6Addr::from(groups).to_string(),
        _ => format!("{a}.{b}.{c}.{last}"),
    }
}
