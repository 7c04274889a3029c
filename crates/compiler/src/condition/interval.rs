//! Numeric ranges and CIDR blocks, both as closed intervals of integers.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use super::decimal::Decimal;
use super::{Leaf, address};

/// The line on which an interval lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Domain {
    Number,
    Ipv4,
    Ipv6,
}

impl Domain {
    pub(crate) const ALL: [Self; 3] = [Self::Number, Self::Ipv4, Self::Ipv6];

    /// Where a leaf lies on this line, if it does. The high word tells most points apart.
    #[inline(always)]
    pub(crate) fn point(self, leaf: &Leaf<'_>) -> Option<i128> {
        match self {
            Self::Number => leaf.as_number().map(|number| number.0),
            Self::Ipv4 => {
                address::parse_v4(leaf.as_string()?).map(|bits| i128::from(bits) << 96 ^ i128::MIN)
            }
            Self::Ipv6 => {
                address::parse_v6(leaf.as_string()?).map(|bits| bits.cast_signed() ^ i128::MIN)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub(crate) domain: Domain,
    pub(crate) low: i128,
    pub(crate) high: i128,
}

impl Interval {
    pub(crate) const NUMBERS: Self =
        Self { domain: Domain::Number, low: i128::MIN, high: i128::MAX };

    #[inline]
    pub(crate) fn contains(&self, leaf: &Leaf<'_>) -> bool {
        self.domain.point(leaf).is_some_and(|point| (self.low <= point) & (point <= self.high))
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { low, high, .. } = *self;
        let host_bits = (low ^ high).count_ones();
        match self.domain {
            Domain::Ipv4 => write!(
                f,
                "cidr {}/{}",
                Ipv4Addr::from(((low ^ i128::MIN) >> 96) as u32),
                128 - host_bits
            ),
            Domain::Ipv6 => {
                write!(f, "cidr {}/{}", Ipv6Addr::from((low ^ i128::MIN) as u128), 128 - host_bits)
            }
            Domain::Number => {
                // An operand's key is even, so an odd bound is an open one.
                f.write_str("numeric")?;
                if low != i128::MIN {
                    write!(f, " {} {}", if low & 1 == 0 { ">=" } else { ">" }, Decimal(low & !1))?;
                }
                if high != i128::MAX {
                    write!(
                        f,
                        " {} {}",
                        if high & 1 == 0 { "<=" } else { "<" },
                        Decimal((high + 1) & !1)
                    )?;
                }
                Ok(())
            }
        }
    }
}
