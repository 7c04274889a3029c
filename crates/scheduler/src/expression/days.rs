//! The two day fields of a cron expression, with `L`, `W` and `#`.

use jiff::civil::Date;

use super::field::{DAY, Field, WEEKDAY};
use super::{Cause, ExpressionError, number};

const SUNDAY: i8 = 1;
const SATURDAY: i8 = 7;

/// Which days of a month fire. Weekdays count from 1 for Sunday.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Days {
    /// A bit for each day of the month.
    Dates(u32),
    /// `L` and `L-n`.
    BeforeLast(i8),
    /// `nW`.
    WorkdayNear(i8),
    /// `LW`.
    LastWorkday,
    /// A bit for each day of the week.
    Weekdays(u8),
    /// `nL`.
    Last { weekday: i8 },
    /// `n#k`.
    Nth { weekday: i8, nth: i8 },
}

impl Days {
    pub(super) fn parse(of_month: &str, of_week: &str) -> Result<Self, ExpressionError> {
        match (of_month, of_week) {
            ("?", "?") => Err(Cause::DayFields.into()),
            (text, "?") => Self::field(&DAY, text, Self::of_month, |bits| Self::Dates(bits as u32)),
            ("?", text) => {
                Self::field(&WEEKDAY, text, Self::of_week, |bits| Self::Weekdays(bits as u8))
            }
            _ => Err(Cause::DayFields.into()),
        }
    }

    fn field(
        field: &Field,
        text: &str,
        special: fn(&str) -> Result<Option<Self>, ExpressionError>,
        plain: fn(u64) -> Self,
    ) -> Result<Self, ExpressionError> {
        for item in text.split(',') {
            match special(&item.to_ascii_uppercase())? {
                Some(days) if item == text => return Ok(days),
                Some(_) => return Err(field.error(Cause::NotAlone(text.into()))),
                None => {}
            }
        }
        field.bits(text).map(plain)
    }

    fn of_month(item: &str) -> Result<Option<Self>, ExpressionError> {
        Ok(match item {
            "L" => Some(Self::BeforeLast(0)),
            "LW" => Some(Self::LastWorkday),
            _ if let Some(count) = item.strip_prefix("L-") => {
                let count = number(count).filter(|count| (1..=30).contains(count));
                Some(Self::BeforeLast(count.ok_or_else(|| DAY.unexpected("L-1 to L-30", item))?))
            }
            _ if let Some(day) = item.strip_suffix('W') => {
                Some(Self::WorkdayNear(DAY.value(day)? as i8))
            }
            _ => None,
        })
    }

    fn of_week(item: &str) -> Result<Option<Self>, ExpressionError> {
        Ok(match item {
            "L" => Some(Self::Weekdays(1 << SATURDAY)),
            _ if let Some((weekday, nth)) = item.split_once('#') => {
                let not_a_week = || WEEKDAY.unexpected("1 to 5 after #", nth);
                let nth = number(nth).filter(|nth| (1..=5).contains(nth)).ok_or_else(not_a_week)?;
                Some(Self::Nth { weekday: WEEKDAY.value(weekday)? as i8, nth })
            }
            _ if let Some(weekday) = item.strip_suffix('L') => {
                Some(Self::Last { weekday: WEEKDAY.value(weekday)? as i8 })
            }
            _ => None,
        })
    }

    /// A bit for each day that fires in the month that starts on `first`.
    pub(super) fn in_month(self, first: Date) -> u64 {
        let last = first.days_in_month();
        let weekday_of = |day: i8| (first.weekday().to_sunday_zero_offset() + day - 1) % 7 + 1;
        let first_that_is = |weekday: i8| (weekday - weekday_of(1)).rem_euclid(7) + 1;
        let only = |day: i8| if day > 0 { 1 << day } else { 0 };
        let workday_near = |day: i8| match weekday_of(day) {
            _ if day > last => 0,
            SATURDAY => only(if day == 1 { 3 } else { day - 1 }),
            SUNDAY => only(if day == last { day - 2 } else { day + 1 }),
            _ => only(day),
        };
        let days = match self {
            Self::Dates(bits) => bits.into(),
            Self::BeforeLast(count) => only(last - count),
            Self::WorkdayNear(day) => workday_near(day),
            Self::LastWorkday => workday_near(last),
            Self::Weekdays(bits) => {
                const EACH_WEEK: u64 = 1 | 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28;
                let weekdays = (SUNDAY..=SATURDAY).filter(|weekday| bits & 1 << weekday != 0);
                weekdays.fold(0, |days, weekday| days | EACH_WEEK << first_that_is(weekday))
            }
            Self::Last { weekday } => only(last - (weekday_of(last) - weekday).rem_euclid(7)),
            Self::Nth { weekday, nth } => only(first_that_is(weekday) + 7 * (nth - 1)),
        };
        days & ((2 << last) - 1)
    }
}
