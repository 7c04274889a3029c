//! Numeric ranges and CIDR blocks, both as closed intervals of integers.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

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

    /// The address at a point of a line of addresses.
    pub(crate) fn address(self, point: i128) -> IpAddr {
        let bits = (point ^ i128::MIN).cast_unsigned();
        match self {
            Self::Ipv4 => Ipv4Addr::from((bits >> 96) as u32).into(),
            _ => Ipv6Addr::from(bits).into(),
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

    /// Of a range of numbers: its lower and its upper bound, each with whether it is open.
    pub(crate) fn bounds(&self) -> [Option<(Decimal, bool)>; 2] {
        // An operand's key is even, so an odd bound is an open one.
        let Self { low, high, .. } = *self;
        [
            (low != i128::MIN).then_some((Decimal(low & !1), low & 1 != 0)),
            (high != i128::MAX).then(|| (Decimal((high + 1) & !1), high & 1 != 0)),
        ]
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { domain, low, high } = *self;
        if domain != Domain::Number {
            return write!(f, "cidr {}/{}", domain.address(low), (low ^ high).count_zeros());
        }
        f.write_str("numeric")?;
        for (sign, bound) in [">", "<"].into_iter().zip(self.bounds()) {
            if let Some((bound, is_open)) = bound {
                write!(f, " {sign}{} {bound}", if is_open { "" } else { "=" })?;
            }
        }
        Ok(())
    }
}
