//! JSON numbers as integers that sort like their exact decimal values.
//!
//! No float is parsed. A key holds the exponent, the first 19 significant digits, and one bit that
//! says whether any later digit is not zero. Operands of `numeric` have at most 17 digits, so
//! comparing keys is exact for them. Only equality between longer numbers needs the text.

use std::fmt;

const DIGITS: usize = 19;
/// Exponents saturate at half of this, which leaves room for the length of any text.
const EXPONENT_BIAS: i64 = 1 << 42;
const POWERS_OF_TEN: [u64; DIGITS + 1] = {
    let mut powers = [1; DIGITS + 1];
    let mut index = 1;
    while index <= DIGITS {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// `±(exponent, digits, more digits)`, for the value `0.digits × 10^exponent`. Zero is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Decimal(pub(crate) i128);

impl Decimal {
    /// Reads the number at the start of `text`, and returns its length too.
    #[inline]
    pub(crate) fn read(text: &[u8]) -> (Self, usize) {
        let negative = text.first() == Some(&b'-');
        let sign_len = usize::from(negative);
        let (mut digits, mut at) = read_digits(text, sign_len, 0);
        let integer_len = at - sign_len;
        let mut fraction_len = 0;
        if text.get(at) == Some(&b'.') {
            let fraction_start = at + 1;
            (digits, at) = read_digits(text, fraction_start, digits);
            fraction_len = at - fraction_start;
        }
        if integer_len + fraction_len > DIGITS || matches!(text.get(at), Some(b'e' | b'E')) {
            return Self::read_long(text, at);
        }
        let len = (digits | 1).ilog10() as usize + 1;
        let exponent = len as i64 - fraction_len as i64;
        (Self::new(negative, digits * POWERS_OF_TEN[DIGITS - len], exponent, false), at)
    }

    #[inline(never)]
    fn read_long(text: &[u8], mantissa_len: usize) -> (Self, usize) {
        let (mantissa, mut rest) = text.split_at(mantissa_len);
        let mut exponent = 0;
        if let [b'e' | b'E', signed @ ..] = rest {
            let unsigned =
                signed.strip_prefix(b"-").or(signed.strip_prefix(b"+")).unwrap_or(signed);
            let len = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
            let add =
                |sum: i64, digit: &u8| (sum * 10 + i64::from(digit - b'0')).min(EXPONENT_BIAS / 2);
            exponent =
                unsigned[..len].iter().fold(0, add) * if signed.starts_with(b"-") { -1 } else { 1 };
            rest = &unsigned[len..];
        }
        let point = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa_len);
        let first = mantissa.iter().position(is_significant).unwrap_or(point);
        exponent += point as i64 - first as i64 + i64::from(first > point);
        let mut significant = significant_digits(mantissa);
        let digits = (0..DIGITS)
            .fold(0, |sum, _| sum * 10 + u64::from(significant.next().unwrap_or(b'0') - b'0'));
        let decimal = Self::new(text[0] == b'-', digits, exponent, significant.next().is_some());
        (decimal, text.len() - rest.len())
    }

    #[inline]
    fn new(negative: bool, digits: u64, exponent: i64, truncated: bool) -> Self {
        let exponent = if digits == 0 { 0 } else { exponent + EXPONENT_BIAS };
        let magnitude =
            i128::from(exponent) << 65 | i128::from(digits) << 1 | i128::from(truncated);
        Self(if negative { -magnitude } else { magnitude })
    }

    /// Whether the number has more significant digits than the key holds.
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
        let digits = ((magnitude >> 1) as u64).to_string();
        let digits = digits.trim_end_matches('0');
        let sign = if self.0 < 0 { "-" } else { "" };
        let more = if self.is_truncated() { "…" } else { "" };
        match (magnitude >> 65) as i64 - EXPONENT_BIAS {
            _ if digits.is_empty() => write!(f, "0"),
            exponent @ 1..=19 => match digits.split_at_checked(exponent as usize) {
                None | Some((_, "")) => write!(f, "{sign}{digits:0<0$}{more}", exponent as usize),
                Some((integer, fraction)) => write!(f, "{sign}{integer}.{fraction}{more}"),
            },
            0 => write!(f, "{sign}0.{digits}{more}"),
            exponent => write!(f, "{sign}0.{digits}{more}e{exponent}"),
        }
    }
}

/// The digits of a number from the first to the last that is not zero.
pub(crate) fn significant_digits(number: &[u8]) -> impl Iterator<Item = u8> {
    let mantissa = number.split(|byte| matches!(byte, b'e' | b'E')).next().unwrap_or_default();
    let end = mantissa.iter().rposition(is_significant).map_or(0, |last| last + 1);
    mantissa[..end]
        .iter()
        .skip_while(|byte| !is_significant(byte))
        .copied()
        .filter(u8::is_ascii_digit)
}

fn is_significant(byte: &u8) -> bool {
    matches!(byte, b'1'..=b'9')
}

/// Appends the digits at `at` to `sum`, eight at a time. Past 19 digits the sum is meaningless.
#[inline(always)]
fn read_digits(text: &[u8], mut at: usize, mut sum: u64) -> (u64, usize) {
    const EACH: u64 = 0x0101_0101_0101_0101;
    loop {
        let rest = &text[at..];
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let values = word ^ (0x30 * EACH);
        let not_digits = (values.wrapping_add(0x76 * EACH) | values) & (0x80 * EACH);
        let count = not_digits.trailing_zeros() / 8;
        // Shifting out the other bytes leaves leading zeros. Then join neighbours, three times.
        let ones = values.unbounded_shl(64 - 8 * count);
        let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        let eight = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
        sum = sum.wrapping_mul(POWERS_OF_TEN[count as usize]).wrapping_add(eight);
        at += count as usize;
        if count < 8 {
            return (sum, at);
        }
    }
}

#[cfg(test)]
mod tests {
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
            assert_eq!(read(&text), read(&format!("{text}e+0")), "{text}");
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
