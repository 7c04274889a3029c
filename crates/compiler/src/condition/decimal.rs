//! JSON numbers as integers that sort like their exact decimal values.
//!
//! No float is parsed, and nothing is multiplied. A key holds the exponent, the first 20 significant
//! digits at four bits each, and one bit that says whether any later digit is not zero. Operands of
//! `numeric` have at most 17 digits, so comparing keys is exact for them. Only equality between
//! longer numbers, or ones far beyond binary64, needs the text.

use std::fmt;

use fearless_simd::{prelude::*, u8x32, u16x16};

const DIGITS: u32 = 20;
/// The bits above the digits. The high word of a key so has the sign, the exponent and 13 digits.
const HEAD_BITS: u32 = 12;
const EXPONENT_BIAS: i64 = 1 << (HEAD_BITS - 2);

/// `±(exponent, digits, more digits)`, for the value `0.digits × 10^exponent`. Zero is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Decimal(pub(crate) i128);

impl Decimal {
    /// Reads the number that starts `window`, unless it has an exponent or too many digits.
    #[inline(always)]
    pub(crate) fn read_short<S: Simd>(simd: S, window: &[u8; 64]) -> Option<Self> {
        let negative = window[0] == b'-';
        let text = &window[usize::from(negative)..];
        let values = u8x32::from_slice(simd, &text[..32]) - b'0';
        let is_digit = values.simd_le(9).to_bitmask() as u32;
        let integer_len = is_digit.trailing_ones();
        let has_point = u32::from(text[integer_len as usize] == b'.');
        let len = (is_digit | has_point << (integer_len % 32)).trailing_ones();
        let count = len - has_point;
        if (count > DIGITS) | (text[len as usize] | 0x20 == b'e') {
            return None;
        }

        let places = u8x32::from_fn(simd, |place| place as u8);
        let after_point = u8x32::from_slice(simd, &text[1..33]) - b'0';
        let values = places.simd_lt(integer_len as u8).select(values, after_point);
        let values = places.simd_lt(count as u8).select(values, u8x32::splat(simd, 0));
        let pairs: u16x16<S> = values.bitcast();
        let (first, second) = (pairs << 4 | pairs >> 8).split();
        let digits = u128::from_be_bytes(first.narrow(second).to_array());
        if text[0] != b'0' {
            return Some(Self::new(negative, digits, integer_len.into(), false));
        }
        if digits == 0 {
            return Some(Self(0));
        }
        let zeros = digits.leading_zeros() / 4;
        Some(Self::new(negative, digits << (4 * zeros), 1 - i64::from(zeros), false))
    }

    /// Reads the number at the start of `text`, and returns its length too.
    #[inline(never)]
    pub(crate) fn read(text: &[u8]) -> (Self, usize) {
        let (mut significant, exponent, len) = split(text);
        let digits = (1..=DIGITS).zip(&mut significant);
        let digits =
            digits.map(|(place, digit)| u128::from(digit - b'0') << (128 - 4 * place)).sum();
        let (negative, limit) = (text.starts_with(b"-"), EXPONENT_BIAS - 1);
        let decimal = match digits {
            0 => Self(0),
            _ if exponent.abs() >= limit => {
                Self::new(negative, 0, exponent.clamp(-limit, limit), true)
            }
            _ => Self::new(negative, digits, exponent, significant.next().is_some()),
        };
        (decimal, len)
    }

    /// `digits` start in the highest four bits.
    #[inline(always)]
    fn new(negative: bool, digits: u128, exponent: i64, truncated: bool) -> Self {
        let exponent = i128::from(exponent + EXPONENT_BIAS) << (128 - HEAD_BITS);
        let magnitude = exponent | (digits >> HEAD_BITS).cast_signed() | i128::from(truncated);
        let sign = -i128::from(negative);
        Self((magnitude ^ sign) - sign)
    }

    /// Whether the key does not hold the whole number.
    #[inline]
    pub(crate) fn is_truncated(self) -> bool {
        self.0 & 1 != 0
    }

    /// Whether `text`, which was read as `self`, is the shortest name of its nearest binary64.
    pub(crate) fn fits_binary64(self, text: &str) -> bool {
        let nearest = text.parse::<f64>().ok().filter(|float| float.is_finite());
        nearest.is_some_and(|float| Self::read(format!("{float:e}").as_bytes()).0 == self)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let magnitude = self.0.unsigned_abs();
        let digits = format!("{:x}", (magnitude & !1) << HEAD_BITS);
        let digits = digits.trim_end_matches('0');
        let sign = if self.0 < 0 { "-" } else { "" };
        let more = if self.is_truncated() { "…" } else { "" };
        match (magnitude >> (128 - HEAD_BITS)) as i64 - EXPONENT_BIAS {
            _ if digits.is_empty() => write!(f, "{sign}{}", if self.0 == 0 { "0" } else { more }),
            exponent @ 1..=20 => match digits.split_at_checked(exponent as usize) {
                None | Some((_, "")) => write!(f, "{sign}{digits:0<0$}{more}", exponent as usize),
                Some((integer, fraction)) => write!(f, "{sign}{integer}.{fraction}{more}"),
            },
            0 => write!(f, "{sign}0.{digits}{more}"),
            exponent => write!(f, "{sign}0.{digits}{more}e{exponent}"),
        }
    }
}

/// Bytes that all spellings of a number share, and no other number of its sign has.
pub(crate) fn exact_form(number: &[u8]) -> impl Iterator<Item = u8> {
    let (digits, exponent, _) = split(number);
    exponent.to_le_bytes().into_iter().chain(digits)
}

/// The JSON text of the number with an [`exact_form`].
pub(crate) fn spell_exact_form(negative: bool, form: &[u8]) -> String {
    let (exponent, digits) = form.split_first_chunk().expect("a form starts with its exponent");
    let sign = if negative { "-" } else { "" };
    format!("{sign}0.{}e{}", digits.escape_ascii(), i64::from_le_bytes(*exponent))
}

/// Of the number that starts `text`: the digits from the first to the last that is not zero, the
/// exponent that goes with `0.digits`, and the length.
fn split(text: &[u8]) -> (impl Iterator<Item = u8>, i64, usize) {
    /// Far more than the length of any text can offset.
    const LARGEST_EXPONENT: i64 = 1 << 48;
    let in_mantissa = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'.');
    let (mantissa, mut rest) = text.split_at(text.iter().take_while(in_mantissa).count());
    let mut exponent = 0;
    if let [b'e' | b'E', signed @ ..] = rest {
        let unsigned = signed.strip_prefix(b"-").or(signed.strip_prefix(b"+")).unwrap_or(signed);
        let len = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let add = |sum: i64, digit: &u8| (sum * 10 + i64::from(digit - b'0')).min(LARGEST_EXPONENT);
        exponent =
            unsigned[..len].iter().fold(0, add) * if signed.starts_with(b"-") { -1 } else { 1 };
        rest = &unsigned[len..];
    }
    let is_significant = |byte: &u8| matches!(byte, b'1'..=b'9');
    let first = mantissa.iter().position(is_significant).unwrap_or(0);
    let end = mantissa.iter().rposition(is_significant).map_or(0, |last| last + 1);
    let point = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
    exponent += point as i64 - first as i64 + i64::from(first > point);
    (
        mantissa[first..end].iter().copied().filter(u8::is_ascii_digit),
        exponent,
        text.len() - rest.len(),
    )
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    fn read(text: &str) -> Decimal {
        let (decimal, len) = Decimal::read(format!("{text},1").as_bytes());
        assert_eq!(len, text.len());
        decimal
    }

    #[test]
    fn keys_sort_like_the_numbers() {
        let ascending = [
            "-1e400",
            "-10000000000000000001",
            "-1e19",
            "-2.5",
            "-1e-400",
            "0",
            "1e-400",
            "0.001",
            "0.1",
            "0.10000000000000000000001",
            "9007199254740992",
            "9007199254740993",
            "9999999999999999999",
            "1e19",
            "1e999999999",
        ];
        assert!(ascending.map(read).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn the_short_and_the_long_reader_agree() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let float = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-8..20));
            let text = format!("{float:.*}", rng.usize(0..12));
            let window = format!("{text:,<64}");
            let window = window.as_bytes().try_into().unwrap();
            let short = dispatch!(Level::new(), simd => Decimal::read_short(simd, window));
            let fits = text.bytes().filter(u8::is_ascii_digit).count() <= DIGITS as usize;
            assert_eq!(short, fits.then(|| read(&text)), "{text}");
            assert_eq!(read(&float.to_string()), read(&format!("{float:E}")), "{float}");
        }
    }

    #[test]
    fn keys_print_as_numbers() {
        for text in ["0", "-12.5", "300", "0.25", "0.1e-5", "0.1e25"] {
            assert_eq!(read(text).to_string(), text);
        }
    }
}
