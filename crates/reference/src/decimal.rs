//! Numbers of any length, compared by exact decimal value.

use std::cmp::Ordering;

/// The number `sign × 0.digits × 10^exponent`. Each value has one form: `digits` neither starts
/// nor ends with a zero, and zero is all defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Decimal {
    pub(crate) sign: i8,
    pub(crate) digits: String,
    pub(crate) exponent: i64,
}

impl Decimal {
    /// Reads a well-formed JSON number.
    pub(crate) fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all_digits = format!("{whole}{fraction}");
        let significant = all_digits.trim_start_matches('0');
        if significant.is_empty() {
            return Self::default();
        }
        // Exact for every specified exponent. The cast saturates on the others.
        let exponent = exponent.parse::<f64>().expect("a JSON exponent") as i32;
        Self {
            sign: if text.starts_with('-') { -1 } else { 1 },
            digits: significant.trim_end_matches('0').to_owned(),
            exponent: i64::from(exponent) + significant.len() as i64 - fraction.len() as i64,
        }
    }

    /// Reads a number only if it is the shortest decimal that names its nearest binary64.
    pub(crate) fn parse_operand(text: &str) -> Option<Self> {
        let nearest = text.parse::<f64>().ok().filter(|n| n.is_finite())?;
        Some(Self::parse(text)).filter(|exact| *exact == Self::parse(&format!("{nearest:e}")))
    }

    pub(crate) fn is_unspecified(text: &str) -> bool {
        text.split_once(['e', 'E'])
            .is_some_and(|(_, exponent)| exponent.trim_start_matches(['+', '-']).len() > 9)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        let by_sign = self.sign.cmp(&other.sign);
        by_sign.then(if self.sign < 0 { size.reverse() } else { size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
